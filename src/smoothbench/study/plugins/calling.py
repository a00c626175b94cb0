"""Call a function, design, noise or measure, and blame its file for whatever goes wrong."""

import inspect
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from smoothbench.fit import Floats
from smoothbench.study import StudyError, plugins
from smoothbench.study.plan import Choice
from smoothbench.study.runtime.reads import RECORDER

load = cache(plugins.load)


class Plugin:
    """One file with its options. `offered` names the arguments that the study can supply."""

    def __init__(self, root: Path, choice: Choice, verb: str, offered: Collection[str]) -> None:
        self.file, self.options, self._root, self._verb = choice.file, choice.options, root, verb
        RECORDER.note_inputs(choice.inputs)
        self._module = load(root, root / choice.file)
        if not self.has(verb):
            raise self.fault(f"it must define {verb}; if it is a helper, start its name with _")
        parameters = inspect.signature(getattr(self._module, verb)).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        self.takes = [p.name for p in named if p.name in offered and p.name not in self.options]
        self.defaults = {p.name: p.default for p in named if p.default is not p.empty}
        self.required = [p.name for p in named if p.default is p.empty]
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            for name in self.options.keys() - {p.name for p in named}:
                own = ", ".join(key for key in self.defaults if key not in offered)
                raise self.fault(f"no option {name!r}; it has {own or 'none'}")

    def has(self, verb: str) -> bool:
        return callable(getattr(self._module, verb, None))

    def fault(self, cause: str) -> StudyError:
        return StudyError(f"{self.file}: {cause}")

    def call(self, verb: str, *arguments: Any, **named: Any) -> Any:
        """Each call gets its own copies of the arrays, and those options that it names."""
        function = getattr(self._module, verb)
        options: Mapping[str, Any] = self.options
        if verb != self._verb and not inspect.getfullargspec(function).varkw:
            wanted = inspect.signature(function).parameters
            options = {k: v for k, v in (self.defaults | self.options).items() if k in wanted}
        try:
            return function(
                *map(_copy, arguments), **{k: _copy(v) for k, v in named.items()}, **options
            )
        except (Exception, SystemExit) as error:
            raise self.fault(plugins.describe(error, self._root)) from error

    def numbers(self, verb: str, count: int, *arguments: Any, **named: Any) -> Floats:
        """`call`, for a function that owes `count` finite numbers."""
        answer = self.call(verb, *arguments, **named)
        try:
            values = np.array(answer, float)
            got = f"shape {values.shape}" if values.shape != (count,) else "NaN or infinity"
        except (TypeError, ValueError):
            values, got = np.empty(0), type(answer).__name__
        if values.shape != (count,) or not np.isfinite(values).all():
            got = "None" if answer is None else got
            raise self.fault(
                f"{verb} must return one finite number for each x, {count} in all; got {got}"
            )
        return values


def _copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value
