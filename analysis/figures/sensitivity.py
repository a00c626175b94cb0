"""A heat map of one method's error over fixed settings, from the exhibit `sensitivity`."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from analysis._compare import Draws, loss_name, ratio_label
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import counted, in_words, listed, share
from smoothbench.reporting.text import HERE, literal

TITLE = "Sensitivity to the settings"
COLOUR_LIMIT = 4  # colours run from its reciprocal to it


class Surface:
    """Each fixed setting's loss over that of the best other method, and how often it is chosen."""

    def __init__(self, study: Study, draws: Draws) -> None:
        exhibit = study.exhibits["sensitivity"]
        variants = {
            entry.name: entry.options
            for entry in exhibit.grid.methods
            if entry.name not in study.whole.methods
        }
        plugin = exhibit.grid.methods[0].plugin
        self.tuned = next(entry.name for entry in study.config.methods if entry.plugin == plugin)
        others = [entry.name for entry in study.config.methods if entry.plugin != plugin]
        options = pd.DataFrame(variants.values(), list(variants), dtype=object).map(text)
        self.axes: list[str] = [str(name) for name in options if options[name].nunique() > 1]
        self.replicates, self.others = draws.replicates, len(others)
        means = pd.DataFrame(draws.losses.mean(axis=2), draws.keys, draws.methods)
        rows = []
        for key in (key for key in exhibit.scenarios["scenario"] if key in study.whole.keys):
            fits = study.whole.fits
            own = fits.query("scenario == @key and method == @self.tuned")["settings"].dropna()
            chosen = [[text(json.loads(s).get(name)) for name in self.axes] for s in own]
            best = means.loc[key, others or [self.tuned]].min()
            for name, setting in options[self.axes].iterrows():
                picked = chosen.count(setting.tolist()) / max(len(chosen), 1)
                found = {"ratio": means[name][key] / best, "chosen": picked}
                found["tuned_ratio"] = means[self.tuned][key] / best
                rows.append({"scenario": key, "variant": name} | setting.to_dict() | found)
        self.data = pd.DataFrame(rows)


@cache
def surface_of(study: Study) -> Surface | None:
    exhibit = study.whole.exhibits.get("sensitivity")
    draws = Draws.with_exhibits(study, [exhibit] if exhibit else [])
    surface = Surface(study, draws) if draws else None
    return surface if surface and surface.axes and len(surface.data) else None


def text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def in_order(settings: pd.Series) -> list[str]:
    """Numbers by size; any other settings as the config lists them."""
    distinct = settings.drop_duplicates()
    return distinct[
        pd.to_numeric(distinct, errors="coerce").sort_values(kind="stable").index
    ].tolist()


def factors(ratios: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{value:.1f}" for value in (ratios.min(), ratios.max())))


def findings(study: Study) -> list[str]:
    surface = surface_of(study)
    if not surface:
        return []
    data, settings = surface.data, listed(surface.axes)
    tuned = study.phrase(surface.tuned)
    them = "them" if len(surface.axes) > 1 else "it"
    opening = f"To see how much {tuned} depends on its {settings}, we held {them} fixed ({HERE})."
    if not surface.others:
        return [opening]
    ahead = (data["ratio"] < 1).groupby(data["variant"], sort=False).sum()
    total = data["scenario"].nunique()
    least, most = (data.groupby("scenario")["ratio"].agg(end) for end in ("min", "max"))
    own = data.groupby("scenario")["tuned_ratio"].first()
    others = "every competitor of the main study" if surface.others > 1 else "its competitor"
    always = int((ahead == total).sum())
    return [
        f"{opening} Within a scenario, the worst setting has {factors(most / least)} times the "
        f"{loss_name(study)} of the best, and the tuned fit {factors(own / least)} times. "
        f"Of the {counted(len(ahead), 'setting')}, {in_words(always) if always else 'none'} "
        f"{'have' if always > 1 else 'has'} a lower estimated {loss_name(study)} than {others} in "
        f"{share(total, total, 'scenario')} examined."
    ]


def figure(study: Study) -> Iterator[Plot]:
    surface = surface_of(study)
    if not surface:
        return
    across, *down = surface.axes
    data = surface.data.assign(row=surface.data[down].agg(", ".join, axis=1) if down else "")
    xs, ys = (in_order(data[name]) for name in (across, "row"))
    gaps = data["ratio"].count() < len(xs) * len(ys) * data["scenario"].nunique()
    norm = LogNorm(1 / COLOUR_LIMIT, COLOUR_LIMIT)

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        cells = rows.pivot_table("ratio", "row", across, dropna=False).reindex(index=ys, columns=xs)
        places = range(len(xs)), range(len(ys))
        ax.pcolormesh(*places, cells, norm=norm, cmap="RdBu_r", shading="nearest")
        worse = cells.where(cells > 1)  # hatched, so that the map can be read in grey
        ax.pcolor(*places, worse, hatch="////", facecolor="none", edgecolor="0.3", linewidth=0)
        ax.set_facecolor("0.6" if gaps else "white")
        picked = rows[rows["chosen"] > 0]
        x, y = picked[across].map(xs.index), picked["row"].map(ys.index)
        ax.scatter(x, y, 45 * picked["chosen"], "black", edgecolors="white", linewidths=0.3)
        ax.set_xticks(range(len(xs)), map(literal, xs))
        ax.set_yticks(range(len(ys)), map(literal, ys))
        ax.set(xlabel=literal(across.capitalize()), ylabel=literal(", ".join(down).capitalize()))

    tuned = study.phrase(surface.tuned)
    against = "the best competitor of the main study" if surface.others else "the tuned method"
    caption = (
        f"The {loss_name(study)} of {tuned} at fixed {listed(surface.axes)}, over that of "
        f"{against}, from {counted(surface.replicates, 'replicate')}. Hatched cells exceed 1."
    )
    if gaps:
        caption += " Grey cells have no result."
    if data["chosen"].any():
        caption += " Dots mark the settings that tuning chose, with areas in proportion."
    for plot in study.panels(data, draw, caption, height=max(1.15 * len(ys), 4), split=False):
        axes = plot.figure.axes
        bar = plot.figure.colorbar(
            axes[0].collections[0], ax=axes, extend="both", aspect=35, fraction=0.04, pad=0.015
        )
        bar.set_ticks(ticks := [0.25, 0.5, 1, 2, 4], labels=list(map(text, ticks)))
        bar.minorticks_off()
        bar.set_label(f"{ratio_label(study)} (log scale)")
        plot.data = plot.data.drop(columns="row")
        yield plot
