"""Each method's error over the reference's, with its interval, by scenario."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis._compare import loss_name, ratio_label, with_additions
from analysis._rank import overall
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import brief, counted, even_parts, listed
from smoothbench.reporting.panels import pages, wrapped
from smoothbench.reporting.text import HERE, literal

TITLE = "Ratios by scenario"
MOST_ROWS = 8  # of scenarios in a panel


def ratios(study: Study) -> pd.DataFrame:
    others = [method for method in study.whole.methods if method != study.reference]
    data = with_additions(study, study.reference, others, inverse=False)
    return study.narrowed(data.dropna(subset="ratio")) if len(data) else data


def findings(study: Study) -> list[str]:
    study = study.showing("figures/ratios")
    data = ratios(study)
    if data.empty:
        return []
    reference = study.phrase(study.reference)
    text = f"{HERE} gives the {loss_name(study)} as a ratio to that of {reference}."
    if len(study.keys) > 1:
        added = (data["added_method"] | data["added_scenario"]).any()
        scope = "the main study" if added else "all scenarios"
        text = f"{text} {overall(study, scope, 'this ratio')}".rstrip()
        if len(gains := data[data["p"].notna() & (data["high"] < 1)]):
            least = gains.iloc[gains["ratio"].argmin()]
            text += (
                f" The lowest ratio{', additions included,' if added else ''} is "
                f"{brief(least['ratio'], least['se'])}, for {study.phrase(least['method'])} on "
                f"{study.where(least['scenario'])}."
            )
    return [text]


def common_sizes(study: Study, keys: list[str]) -> list[str]:
    """What all scenarios share, such as 'n = 500'. The caption says it once."""
    return [size for size in study.sizes(keys[0]) if all(size in study.sizes(key) for key in keys)]


def blocks(study: Study, keys: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each panel's title and rows: by setting, else by function. Lone scenarios share a panel."""
    constant = common_sizes(study, keys)
    parts = {k: study.parts(k) + [s for s in study.sizes(k) if s not in constant] for k in keys}
    for title in (study.setting, lambda key: study.parts(key)[0]):
        groups: dict[str, list[str]] = {}
        for key in keys:
            groups.setdefault(title(key), []).append(key)
        if len(groups) < len(keys):
            break
    alone = [members[0] for members in groups.values() if len(members) == 1]
    for members in [*(members for members in groups.values() if len(members) > 1), alone]:
        for run in even_parts(len(members), MOST_ROWS):
            shared = [p for p in parts[members[0]] if all(p in parts[key] for key in members)]
            rows = {k: ", ".join(p for p in parts[k] if p not in shared) for k in members[run]}
            yield ", ".join(shared), rows


def figure(study: Study) -> Iterator[Plot] | None:
    data = ratios(study)
    if data.empty:
        return None
    methods = list(dict.fromkeys(data["method"]))
    offsets = 0.72 * (np.arange(len(methods)) + 0.5) / len(methods) - 0.36
    ends = np.r_[data["ratio"], data["low"].dropna(), data["high"].dropna(), 1].clip(1e-6, 1e6)
    pad = max(ends.max() / ends.min(), 1.2) ** 0.05
    labels: dict[str, str] = {}
    panels = []
    scenarios = list(dict.fromkeys(data["scenario"]))
    for title, rows in blocks(study, scenarios):
        own = data[data["scenario"].isin(rows)]
        labels |= {key: wrapped(text, 28) for key, text in rows.items()}
        panels.append((title + (" (added)" if own["added_scenario"].all() else ""), own))

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        keys = list(dict.fromkeys(rows["scenario"]))
        for row in range(0, len(keys), 2):
            ax.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)
        ax.axvline(1, color="black", linewidth=0.6, label=literal(study.label(study.reference)))
        for method, offset in zip(methods, offsets, strict=True):
            own, look = rows[rows["method"] == method], study.look(method)
            y, ratio = own["scenario"].map(keys.index) + offset, own["ratio"].clip(1e-6, 1e6)
            dots = {"marker": look.marker, "color": look.colour, "linestyle": ""}
            ax.hlines(y, own["low"], own["high"], look.colour, linewidth=0.8)
            ax.plot(ratio, y, label=literal(study.label(method)), **dots)  # type: ignore[arg-type]
            partial = own["pairs"] < own["replicates"]
            ax.plot(ratio[partial], y[partial], markerfacecolor="white", **dots)  # type: ignore[arg-type]
        ax.set_yticks(range(len(keys)), [literal(labels[key]) for key in keys])
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        ax.set(
            xscale="log", xlim=(ends.min() / pad, ends.max() * pad), ylim=(len(keys) - 0.5, -0.5)
        )
        ax.set_xlabel(ratio_label(study))

    bars = ", with 95% Monte Carlo intervals, which a marker may cover"
    whose = "each method" if len(methods) > 1 else study.names(methods)
    caption = (
        f"Ratio of the {loss_name(study)} of {whose} to that of {study.phrase(study.reference)}"
        f"{bars if data['high'].notna().any() else ''}. Further left is better."
    )
    if constant := common_sizes(study, scenarios):
        caption += f" Throughout, {listed(constant)}."
    added = data[data["added_method"] | data["added_scenario"]]
    if len(added) and (count := added["replicates"].min()) < study.config.replicates:
        caption += f" Added methods and scenarios have {counted(count, 'replicate')}."
    if (data["pairs"] < data["replicates"]).any():
        caption += " Hollow markers use only the replicates in which both methods gave a fit."
    remarks = [*study.reasons(f"{study.measure}_se"), study.told_sigma(methods)]
    caption = " ".join([caption, *remarks]).strip()
    pitch = max(
        4.4 / study.journal.font_size_pt * len(methods),
        *(text.count("\n") + 1.8 for text in labels.values()),
    )
    height = pitch * max(rows["scenario"].nunique() for _, rows in panels)
    alike = len({tuple(labels[k] for k in rows["scenario"].unique()) for _, rows in panels}) == 1
    columns = even_parts(len(panels), 4 if alike else 2)[0].stop
    width = study.view.width or (None if columns == 1 else max(study.journal.widths_mm))
    return pages(study.journal, panels, draw, columns, caption, height, width)
