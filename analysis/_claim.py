"""The evidence on the study's claim, and what it says in words."""

from collections.abc import Iterable

import pandas as pd

from analysis._compare import hardest, judged, loss_name, rivals, with_additions
from smoothbench.reporting import Study
from smoothbench.reporting.digits import counted, listed, percent, share, span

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


def functions(study: Study, scenarios: Iterable[str], article: str = "") -> str:
    """The test functions of these scenarios by name or, if they are many, by number."""
    names = list(dict.fromkeys(study.settings_of[key]["function"] for key in scenarios))
    return study.names(names) if len(names) <= 4 else article + counted(len(names), "test function")


def beats(rows: pd.DataFrame, whom: str, verb: tuple[str, str] = ("beats", "beat")) -> str:
    """'beats them all in 8 of the 12 scenarios', or 'does not beat them all in any scenario'."""
    worst = hardest(rows)
    if count := (worst["verdict"] == "supported").sum():
        return f"{verb[0]} {whom} in {share(count, len(worst), 'scenario')}"
    return f"does not {verb[1]} {whom}{' in any scenario' if len(worst) > 1 else ''}"


def ratio_to_best(study: Study, rows: pd.DataFrame, scenarios: pd.Series) -> str:
    tested = rows[rows["scenario"].isin(scenarios) & rows["p"].notna()]
    rows = tested.sort_values("ratio").drop_duplicates("scenario", keep="last")
    rival = study.names(rows["method"]) if rows["method"].nunique() == 1 else "the best competitor"
    return f"{loss_name(study)} is {span(rows['ratio'], rows['se'])} times that of {rival}"


def setbacks(study: Study, rows: pd.DataFrame) -> str:
    """Sentences on the scenarios in which the claimant loses, and on those left undecided."""
    worst = hardest(rows)
    lost, open_ = (worst[worst["verdict"] == verdict] for verdict in ("contradicted", "undecided"))
    text = ""
    if len(lost) == 1:
        text = f" It loses on {study.where(lost['scenario'].iloc[0])}"
    elif len(lost):
        kinds = study.keyed(worst)["function"]
        alike = kinds.isin(study.keyed(lost)["function"]).sum()
        text = f" It loses in {share(len(lost), alike, 'scenario')}"
        text += f" on {functions(study, lost['scenario'])}" if alike < len(worst) else ""
    if len(lost):
        text += f", where its {ratio_to_best(study, rows, lost['scenario'])}."
    if open_.empty:
        return text
    if len(open_) == len(worst):
        text += " The outcome is undecided" + (" throughout" if len(worst) > 1 else "")
    elif len(open_) == 1:
        text += f" The remaining scenario, {study.where(open_['scenario'].iloc[0])}, is undecided"
    else:
        where = functions(study, open_["scenario"])
        where = "" if where == functions(study, worst["scenario"]) else f", on {where},"
        text += f" The remaining {counted(len(open_), 'scenario')}{where} are undecided"
    if open_["p"].notna().all():
        there = " there" if len(open_) < len(worst) else ""
        return f"{text};{there} its estimated {ratio_to_best(study, rows, open_['scenario'])}."
    cause = "as" if open_["p"].isna().all() else "in part because"
    return f"{text}, {cause} fits or standard errors are missing."


def unequal_search(study: Study) -> str:
    """The trend filter's fixed degree, on which the paper's claim depends."""
    claim = str(study.config.claim)
    filters = [entry.name for entry in study.config.methods if entry.plugin == "trend_filter"]
    degree = study.options(filters[0]).get("degree", -1) if len(filters) == 1 else -1
    if study.entries[claim].plugin != "adaptive_pspline" or degree not in range(4):
        return ""
    text = f" {study.phrase(filters[0])} here is {DEGREES[degree]}"
    if tuned := [name for name in ("window", "power") if study.options(claim).get(name) is None]:
        text += f" in every fit, whereas {study.phrase(claim)} tunes its {listed(tuned)}"
    return f"{text}."


def unmeasured(study: Study) -> str:
    """Why the claim is not judged, or no ratio is given, if a method lacks the measure."""
    values = study.summary.groupby("method")[study.measure].count()
    roles = [
        (study.config.claim, "the claim is not judged"),
        (study.reference, "ratios are left out"),
    ]
    lacking = [(name, effect) for name, effect in roles if name and not values.get(name, 1)]
    if not lacking or len(study.methods) == 1:
        return ""
    names, effects = zip(*lacking, strict=True)
    measure = study.measure_name(study.measure)
    return f"There is no {measure} for {study.names(names, 'or')}, so {listed(list(effects))}."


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
        count, won = main["method"].nunique(), hardest(main).query("verdict == 'supported'")
        named = count == 1 or (count < 4 and len(won))
        others = study.names(main["method"]) if named else f"all {counted(count, 'competitor')}"
        others = f"both {study.names(main['method'])}" if count == 2 else others
        lower = beats(main, f"a significantly lower {loss} than {others}", ("has", "have"))
        text = f"On {functions(study, main['scenario'], 'the ')}, {claimant} {lower}{pointer}."
        if len(won):
            there = " there" if len(won) < len(hardest(main)) else ""
            closest = "lower" if count == 1 else "below that of the closest competitor"
            text += f" Its {loss}{there} is {percent(1 - won['ratio'])} {closest}."
        paragraphs.append(text + setbacks(study, main) + unequal_search(study))
    if len(original) > len(main):
        added = original.loc[original["added_method"], "method"]
        paragraphs.append(
            f"When {study.names(added)} {'joins' if added.nunique() == 1 else 'join'} the "
            f"competitors, {claimant} {beats(original, 'them all')}.{setbacks(study, original)}"
        )
    if len(further):
        where = functions(study, further["scenario"], "the ")
        paragraphs.append(
            f"On {where}, which we added as a further test, "
            f"{claimant} {beats(further, 'every competitor')}.{setbacks(study, further)}"
        )
    return paragraphs
