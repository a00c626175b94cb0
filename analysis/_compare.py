"""Paired comparisons of one method with others, on the measure that the study names."""

from collections.abc import Collection, Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from smoothbench.fit import Floats
from smoothbench.reporting import Study
from smoothbench.reporting.paired import ALPHA, compare, holm
from smoothbench.reporting.study import has_errors, spread
from smoothbench.study.results import Simulation

VERDICTS = ["supported", "undecided", "contradicted"]


def goal(study: Study, measure: str) -> tuple[float | None, bool]:
    """The measure's TARGET, if its file sets one, and its HIGHER_IS_BETTER."""
    entry = next((entry for entry in study.config.measures if entry.name == measure), None)
    constants = study.plugin("measures", entry).get("constants", {}) if entry else {}
    target = constants.get("TARGET", 0.95 if measure == "coverage" else None)
    return target, bool(constants.get("HIGHER_IS_BETTER"))


def losses(study: Study, measure: str, values: Floats) -> Floats:
    """Values whose mean over replicates (the last axis) is lower for a better method.

    That mean is the distance from a measure's target, or the reciprocal if higher is better. Both
    are linearised about the mean, so the delta method still gives their Monte Carlo error.
    """
    target, higher = goal(study, measure)
    mean = np.ma.masked_invalid(values).mean(axis=-1, keepdims=True).filled(np.nan)
    if target is not None:
        # A mean that hits the target by chance would leave no ratio to it.
        sd = np.ma.masked_invalid(values).std(axis=-1, keepdims=True).filled(np.nan)
        least = 0.1 * sd / np.sqrt(values.shape[-1])
        gaps = np.where(mean < target, -1, 1) * (values - target)
        return np.asarray(gaps + np.maximum(least - np.abs(mean - target), 0))
    return np.asarray((2 * mean - values) / np.where(mean, mean, np.nan) ** 2) if higher else values


def loss_name(study: Study, measure: str | None = None) -> str:
    """What `losses` averages to, as in "a lower MSE"."""
    target, higher = goal(study, measure or study.measure)
    name = study.measure_name(measure or study.measure)
    if target is not None:
        return f"gap between {name} and {target:g}"
    return f"reciprocal {name}" if higher else name


def ratio_label(study: Study) -> str:
    name = loss_name(study)
    return f"{name} ratio" if name.isupper() else f"Ratio of {name}"


class Draws:
    """The losses and outcomes of some methods, by scenario, method and replicate."""

    def __init__(self, study: Study, fits: pd.DataFrame, testable: dict[str, bool]) -> None:
        self.testable, self.keys = testable, list(testable)
        self.methods: list[str] = list(dict.fromkeys(fits["method"]))
        skipped = fits["status"] == "not_applicable"
        fits = fits.assign(skipped=skipped, failed=~skipped & (fits["status"] != "ok"))
        values, self.oracle, self.skipped, self.failed = (
            spread(fits, column, self.keys, self.methods)
            for column in [study.measure, "mse_oracle", "skipped", "failed"]
        )
        self.values, self.losses = values, losses(study, study.measure, values)
        self.replicates = values.shape[2]

    @classmethod
    def of(cls, study: Study) -> "Draws":
        """Those of the whole study, so that showing a part of it changes no test."""
        return cls(study, study.whole.fits, has_errors(study.whole, study.measure))

    @classmethod
    def with_exhibits(cls, study: Study, exhibits: list[Simulation]) -> "Draws | None":
        """The whole study and some of its exhibits, on the replicates that all have."""
        if not exhibits:
            return None
        parts = [study.whole, *exhibits]
        count = min(part.grid.replicates for part in parts)
        fits = pd.concat(part.fits[part.fits["replicate"] <= count] for part in parts)
        testable = {k: v for part in parts for k, v in has_errors(part, study.measure).items()}
        return cls(study, fits.drop_duplicates(["scenario", "method", "replicate"]), testable)

    def ratios(
        self,
        base: str,
        others: Sequence[str],
        inverse: bool = False,
        oracle: bool = False,
        known: Collection[tuple[str, str]] = (),
    ) -> pd.DataFrame:
        """Each of `others` over `base` in each scenario; with `inverse`, `base` over each.

        All the complete comparisons form one family for Holm's adjustment, but for the (scenario,
        method) pairs already `known`. One that lost draws to failures is not tested: the survivors
        are no random sample.
        """
        rows = []
        for s, (scenario, test) in enumerate(self.testable.items()):
            for method in others:
                pair = [self.methods.index(name) for name in (method, base)]
                if (scenario, method) in known or np.isnan(self.failed[s, pair]).any():
                    continue
                # A rival with no path must not drop out at the best λ, nor face an oracle.
                pathless = np.isnan(self.oracle[s, pair]).all(axis=1).tolist() == [True, False]
                used = self.oracle if oracle and not pathless else self.losses
                a, b = used[s, pair[::-1] if inverse else pair]
                found = compare(a, b, test)
                failed, skipped = (marks[s, pair].any(0) for marks in (self.failed, self.skipped))
                lost = {"failures": (failed & ~skipped).sum(), "not_applicable": skipped.sum()}
                keys = {"scenario": scenario, "method": method, "ok": (~failed & ~skipped).sum()}
                rows.append(keys | lost | asdict(found) | {"se": found.se})
        if not rows:
            return pd.DataFrame()
        data = pd.DataFrame(rows).assign(replicates=self.replicates)
        data.loc[data["pairs"] < self.replicates, "p"] = np.nan
        return data.assign(p_holm=holm(data["p"]))


def with_additions(study: Study, base: str, others: Sequence[str], inverse: bool) -> pd.DataFrame:
    """`Draws.ratios` for the study, then for what its fairness exhibits add to it."""
    whole = study.whole
    data = Draws.of(study).ratios(base, others, inverse)
    if more := Draws.with_exhibits(study, whole.fairness):
        added = [m for m in more.methods if m not in whole.methods]
        known = {(key, method) for key in whole.keys for method in whole.methods}
        data = pd.concat([data, more.ratios(base, [*others, *added], inverse, known=known)])
    if data.empty:
        return data
    return data.reset_index(drop=True).assign(
        added_method=lambda rows: ~rows["method"].isin(whole.methods),
        added_scenario=lambda rows: ~rows["scenario"].isin(whole.keys),
    )


def rivals(study: Study, method: str) -> list[str]:
    """The study's other methods. Entries of one option grid are not rivals of each other."""
    family = study.entries[method].family
    others = [name for name in study.whole.methods if name != method]
    return [name for name in others if not family or study.entries[name].family != family]


def judged(data: pd.DataFrame) -> pd.DataFrame:
    """Ratios of a claimant to its rivals, with a verdict; "" where there is nothing to judge."""
    if data.empty:
        return data
    clear = data["p_holm"] < ALPHA
    # Failures leave a question open; a method that does not apply leaves none to ask.
    absent = (data["pairs"] == 0) & ((data["ok"] > 0) | (data["failures"] == 0))
    cases = [absent, clear & (data["ratio"] < 1), clear]
    return data.assign(verdict=np.select(cases, ["", "supported", "contradicted"], "undecided"))


def hardest(verdicts: pd.DataFrame) -> pd.DataFrame:
    """A row per scenario. The claim is that every rival is beaten, so the worst verdict counts."""
    asked = verdicts[verdicts["verdict"] != ""]
    ranked = asked.assign(rank=asked["verdict"].map(VERDICTS.index))
    ranked = ranked.sort_values(["rank", "ratio"], na_position="first")
    return ranked.drop_duplicates("scenario", keep="last").sort_index()
