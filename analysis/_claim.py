"""The evidence on the study's claim, and what it says in words."""

from collections.abc import Iterable

import pandas as pd

from analysis._compare import hardest, judged, loss_name, rivals, with_additions
from smoothbench.reporting import Study
from smoothbench.reporting.digits import counted, percent, share, span

DEGREES = ["piecewise constant", "piecewise linear", "quadratic", "cubic"]


def evidence(study: Study) -> pd.DataFrame:
    """The claimant's ratio to each rival in each scenario, with its verdict. Empty if no claim."""
    claim = study.config.claim
    data = (
        judged(with_additions(study, claim, rivals(study, claim), True))
        if claim
        else pd.DataFrame()
    )
    return data if len(data) and (data["verdict"] != "").any() else pd.DataFrame()


def functions(study: Study, scenarios: Iterable[str]) -> str:
    """The test functions of these scenarios by name or, if they are many, by number."""
    names = list(dict.fromkeys(study.settings_of[key]["function"] for key in scenarios))
    return study.names(names) if len(names) <= 4 else counted(len(names), "test function")


def wins(study: Study, rows: pd.DataFrame) -> str:
    """'8 of the 12 scenarios'."""
    worst = hardest(rows)
    return share((worst["verdict"] == "supported").sum(), len(worst), "scenario")


def setbacks(study: Study, rows: pd.DataFrame) -> str:
    """Sentences on the scenarios in which the claimant loses, and on those left undecided."""
    worst = hardest(rows)
    lost, open_ = (worst[worst["verdict"] == verdict] for verdict in ("contradicted", "undecided"))
    text = ""
    if len(lost):
        kinds = {study.settings_of[key]["function"] for key in lost["scenario"]}
        alike = sum(study.settings_of[key]["function"] in kinds for key in worst["scenario"])
        every = len(lost) == alike
        place = f"in {share(alike, alike, 'scenario') if every else counted(len(lost), 'scenario')}"
        place += f" on {functions(study, lost['scenario'])}" if alike < len(worst) else ""
        place = f"on {study.where(lost['scenario'].iloc[0])}" if len(lost) == 1 else place
        single = lost["method"].nunique() == 1
        rival = study.names(lost["method"]) if single else "the best competitor"
        text += (
            f" It loses {place}, where its {loss_name(study)} is "
            f"{span(lost['ratio'], lost['se'])} times that of {rival}."
        )
    if len(open_) == len(worst):
        text += " The outcome is undecided" + (" throughout" if len(worst) > 1 else "")
    elif len(open_) > 1:
        where = f", on {functions(study, open_['scenario'])},"
        same = functions(study, open_["scenario"]) == functions(study, worst["scenario"])
        text += (
            f" The remaining {counted(len(open_), 'scenario')}{'' if same else where} are undecided"
        )
    elif len(open_):
        text += f" The remaining scenario, {study.where(open_['scenario'].iloc[0])}, is undecided"
    if len(open_):
        text += ", as fits or standard errors are missing." if open_["p"].isna().all() else "."
    return text


def fixed_degree(study: Study) -> str:
    """The trend filter's degree, on which the paper's claim depends."""
    filters = [entry for entry in study.config.methods if entry.plugin == "trend_filter"]
    if len(filters) != 1 or study.entries[str(study.config.claim)].plugin != "adaptive_pspline":
        return ""
    options = study.plugin("methods", filters[0]).get("defaults", {}) | filters[0].options
    degree = options.get("degree")
    return (
        f" {study.phrase(filters[0].name)} here is {DEGREES[degree]}." if degree in range(4) else ""
    )


def verdict(study: Study, pointer: str = "") -> list[str]:
    """A paragraph on the study as configured, one on added rivals, and one on added scenarios."""
    data = evidence(study)
    if data.empty:
        return []
    data = data[data["verdict"] != ""]
    claimant, loss = study.phrase(str(study.config.claim)), loss_name(study)
    original = data[~data["added_scenario"]]
    main = original[~original["added_method"]]
    further = data[data["added_scenario"]]
    paragraphs = []
    if len(main):
        count = main["method"].nunique()
        others = (
            study.names(main["method"])
            if count == 1
            else f"each of its {counted(count, 'competitor')}"
        )
        won = hardest(main).query("verdict == 'supported'")
        text = (
            f"{claimant} has a significantly lower {loss} than {others} in {wins(study, main)} "
            f"on {functions(study, main['scenario'])}{pointer}."
        )
        if len(won):
            closest = "" if count == 1 else " over the closest one"
            there = " there" if len(won) < len(hardest(main)) else ""
            text += f" Its margin{closest}{there} is {percent(1 - won['ratio'])}."
        paragraphs.append(text + setbacks(study, main) + fixed_degree(study))
    if len(original) > len(main):
        added = original.loc[original["added_method"], "method"]
        paragraphs.append(
            f"When {study.names(added)} {'joins' if added.nunique() == 1 else 'join'} the "
            f"competitors, {claimant} beats them all in {wins(study, original)}."
            f"{setbacks(study, original)}"
        )
    if len(further):
        first = further[~further["added_method"]]
        without = study.names(further.loc[further["added_method"], "method"])
        text = (
            f"On {functions(study, further['scenario'])}, which we added as a further test, "
            f"{claimant} beats every competitor in {wins(study, further)}"
        )
        if without and len(first) and wins(study, first) != wins(study, further):
            text += f" ({(hardest(first)['verdict'] == 'supported').sum()} without {without})"
        paragraphs.append(f"{text}.{setbacks(study, further)}")
    return paragraphs
