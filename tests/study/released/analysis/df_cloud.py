"""Error against df, fit by fit."""


def figure(study):
    def draw(ax, rows):
        study.lines(ax, rows, "df", "mse", marker=True, linestyle="")
        ax.set(xlabel="df", ylabel="MSE", yscale="log")

    return study.panels(study.fits, draw)
