"""Paired comparisons of one method with others, and verdicts on the claim that it is best."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from smoothbench.fit import Floats
from smoothbench.reporting import Study
from smoothbench.reporting.digits import counted
from smoothbench.reporting.paired import ALPHA, compare, holm
from smoothbench.reporting.study import spread

BASES = {"mse": "Tuned λ", "mse_oracle": "Best λ"}
NO_PATH = "Against a competitor that has no path, the best λ comparison is that of the tuned fits."
VERDICTS = ["supported", "undecided", "contradicted"]


class Draws:
    """The losses and outcomes of some methods, by scenario, method and replicate."""

    def __init__(self, fits: pd.DataFrame, testable: dict[str, bool], methods: list[str]) -> None:
        self.testable, self.methods = testable, methods
        skipped = fits["status"] == "not_applicable"
        fits = fits.assign(skipped=skipped, failed=~skipped & (fits["status"] != "ok"))
        self.values: dict[str, Floats] = {
            column: spread(fits, column, list(testable), methods)
            for column in [*BASES, "skipped", "failed"]
        }

    @classmethod
    def of(cls, study: Study) -> "Draws":
        return cls(study.fits, study.testable, study.methods)

    def ratios(
        self, measure: str, base: str, others: Sequence[str], inverse: bool = False
    ) -> pd.DataFrame:
        """Each of `others` over `base` in each scenario; with `inverse`, `base` over each.

        All the complete comparisons form one family for Holm's adjustment. One that lost draws
        to failures is not tested: the survivors are no random sample.
        """
        rows = []
        for s, (scenario, test) in enumerate(self.testable.items()):
            for method in others:
                pair = [self.methods.index(name) for name in (method, base)]
                # A rival with no path must not drop out at the best λ, nor face an oracle.
                has_none = np.isnan(self.values[measure][s, pair]).all(axis=1).tolist()
                used = "mse" if has_none == [True, False] else measure
                a, b = self.values[used][s, pair[::-1] if inverse else pair]
                found = compare(a, b, test)
                failed, skipped = (self.values[k][s, pair].any(0) for k in ("failed", "skipped"))
                lost = {"failures": (failed & ~skipped).sum(), "not_applicable": skipped.sum()}
                keys = {"scenario": scenario, "method": method, "ok": (~failed & ~skipped).sum()}
                rows.append(keys | lost | asdict(found) | {"se": found.se})
        data = pd.DataFrame(rows)
        data.loc[data["pairs"] < self.values[measure].shape[2], "p"] = np.nan
        return data.assign(p_holm=holm(data["p"]))

    def verdicts(self, measure: str, claimant: str, rivals: Sequence[str]) -> pd.DataFrame:
        """Whether `claimant` beats each rival. Empty where the measure or a method is absent."""
        data = self.ratios(measure, claimant, rivals, inverse=True)
        clear = data["p_holm"] < ALPHA
        # Failures leave a question open; a method that does not apply leaves none to ask.
        absent = (data["pairs"] == 0) & ((data["ok"] > 0) | (data["failures"] == 0))
        cases = [absent, clear & (data["ratio"] < 1), clear]
        return data.assign(verdict=np.select(cases, ["", "supported", "contradicted"], "undecided"))


def no_path_note(study: Study) -> list[str]:
    fitted = study.summary[study.summary["ok"] > 0]
    lacking = fitted["mse_oracle"].isna()
    return [NO_PATH] if lacking.any() and not lacking.all() else []


def overall(verdicts: pd.DataFrame) -> "pd.Series[str]":
    """A verdict per scenario: the claim is that every rival is beaten, so the worst one counts."""
    judged = verdicts[verdicts["verdict"] != ""]
    rank = judged["verdict"].map(VERDICTS.index).groupby(judged["scenario"], sort=False).max()
    return rank.map(VERDICTS.__getitem__)


def tally(verdicts: "pd.Series[str]") -> str:
    """'supported in 9, undecided in 0 and contradicted in 3 of 12 scenarios'."""
    a, b, c = (f"{verdict} in {(verdicts == verdict).sum()}" for verdict in VERDICTS)
    return f"{a}, {b} and {c} of {counted(len(verdicts), 'scenario')}"
