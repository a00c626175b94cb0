"""What a study calls its methods, scenarios and measure: in a heading, and in a sentence."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pandas as pd

from smoothbench.reporting.digits import EMPTY, MINUS, listed
from smoothbench.reporting.text import NO_BREAK, with_math
from smoothbench.study.results import Results

LEVELS = {"snr": "SNR", "sigma": "\N{GREEK SMALL LETTER SIGMA}"}

# Words of the field that are no one's name, and those of them that take "the".
NOUNS = "spline|filter|smoother|estimator|kernel|lasso|mean|median|average|polynomial|process|hat"
COMMON = (
    f"{NOUNS}|adaptive|smoothing|trend|wavelet|local|locally|running|moving|fused|cubic|"
    "linear|quadratic|robust|penalised|penalized|regression|natural|free-knot|pilot-weighted|wide|sine"
)


def in_a_sentence(label: str) -> str:
    """'Local polynomial, degree 2' as 'the local polynomial (degree 2)'. A name stays as it is."""
    name, _, variant = label.partition(", ")
    name = re.sub(rf"(?i)^({COMMON})(?= |$)", lambda word: word[0].lower(), name)
    counted = re.search(rf"(^|[ -])({NOUNS}|series)( with.*| \(.*)?$", name)
    article = "the " if counted and not re.match(r"(?i)(the|an?|our) |\S+'s ", name) else ""
    return f"{article}{name} ({variant})" if variant else article + name


class Labelled(Results):
    def label(self, name: str) -> str:
        """What tables and figures call a method, function, noise, design, measure or data set."""
        math = self.config.math_labels.get(name)
        return with_math(math) if math else self.config.label(name)

    def phrase(self, name: str) -> str:
        """The label as it stands in a sentence: as `phrases` has it, or else by `in_a_sentence`."""
        label = self.label(name)
        known = {phrase.removeprefix("the ").lower(): phrase for phrase in self.config.phrases}
        return known.get(label.lower()) or (label if label == name else in_a_sentence(label))

    def names(self, names: Iterable[Any], last: str = "and") -> str:
        return listed([self.phrase(name) for name in dict.fromkeys(names)], last)

    def measure_name(self, measure: str) -> str:
        """A measure in a sentence: its label, or else the opening words of its docstring."""
        entry = next((entry for entry in self.config.measures if entry.name == measure), None)
        if measure == "mse" or self.label(measure) != measure or not entry:
            return "MSE" if measure == self.label(measure) == "mse" else self.phrase(measure)
        words = (
            self.description("measures", entry).split(":")[0].split(".")[0].split(",")[0].split()
        )
        words = words[1:] if words[:1] in (["The"], ["A"]) else words
        if not 0 < len(words) <= 6 or entry.name != entry.plugin:
            return measure
        return " ".join([words[0].lower() if words[0].istitle() else words[0], *words[1:]])

    @cached_property
    def settings_of(self) -> dict[Any, dict[Any, Any]]:
        """Each scenario's row of scenarios.csv, for the study and its exhibits."""
        frames = [self.scenarios, *(exhibit.scenarios for exhibit in self.exhibits.values())]
        return {row["scenario"]: row for frame in frames for row in frame.to_dict("records")}

    @cached_property
    def _levels(self) -> list[str]:
        return [level for level in LEVELS if level in set(self.scenarios["level"])]

    @property
    def stubs(self) -> list[str]:
        """The headings of the columns that tell the scenarios of one setting apart."""
        return ["n", *(LEVELS[level] for level in self._levels)]

    def stub(self, scenario: str) -> list[str]:
        row = self.settings_of[scenario]
        levels = [f"{row[k]:.4g}" if row["level"] == k else EMPTY for k in self._levels]
        return [str(row["n"]), *levels]

    def sizes(self, scenario: str) -> list[str]:
        """['n = 500', 'SNR = 3']. Counts have no noise level."""
        row = self.settings_of[scenario]
        levels = [(name, f"{row[k]:.4g}") for k, name in LEVELS.items() if row["level"] == k]
        return [f"{name}{NO_BREAK}={NO_BREAK}{value}" for name, value in [("n", row["n"]), *levels]]

    def domain(self, scenario: str) -> str:
        row = self.settings_of[scenario]
        return f"[{row['lower']:g},{NO_BREAK}{row['upper']:g}]".replace("-", MINUS)

    @cached_property
    def _parts(self) -> dict[str, list[str]]:
        rows = pd.DataFrame(self.settings_of.values())
        domains = rows.groupby("function")[["lower", "upper"]].nunique().max(axis=1)
        varying = [kind for kind in ("noise", "design") if rows[kind].nunique() > 1]
        parts = {}
        for key, row in self.settings_of.items():
            where = f" on {self.domain(key)}" if domains[row["function"]] > 1 else ""
            kinds = [(self.label(row[kind]), kind) for kind in varying]
            parts[key] = [self.label(row["function"]) + where]
            parts[key] += [name if kind in name else f"{name} {kind}" for name, kind in kinds]
            if self.label(key) != key:  # a listed scenario with a label of its own
                parts[key] = [self.label(key)]
        return parts

    def parts(self, scenario: str) -> list[str]:
        """The function, then the noise and the design if the study has several."""
        return self._parts[scenario]

    def setting(self, scenario: str) -> str:
        return ", ".join(self._parts[scenario])

    def describe(self, scenario: str, separator: str = ", ") -> str:
        """'Doppler, n = 500, SNR = 3'."""
        return self.setting(scenario) + separator + ", ".join(self.sizes(scenario))

    def where(self, scenario: str) -> str:
        """'the Mexican hat with n = 500 and SNR = 3', for a sentence."""
        first, *rest = self.parts(scenario)
        function = self.settings_of[scenario]["function"]
        name = self.phrase(function) if first == self.label(function) else first
        return f"{name} with {listed(rest + self.sizes(scenario))}"

    def in_order(self, keys: Iterable[Any]) -> list[Any]:
        """The distinct keys, with the scenarios of one setting together."""
        groups: dict[Any, list[Any]] = {}
        for key in dict.fromkeys(keys):
            groups.setdefault(self.setting(key) if key in self._parts else key, []).append(key)
        return [key for group in groups.values() for key in group]
