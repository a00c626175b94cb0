"""A method in R, behind the interface of one in Python. bridge.R is the other end of the pipes."""

import contextlib
import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Fit, Floats, NotApplicable
from smoothbench.study import StudyError
from smoothbench.study.plugins.contract import FailedFit
from smoothbench.study.runtime.clock import SEES_CHILDREN, Clock, cpu_of_helpers
from smoothbench.study.runtime.isolation import ending
from smoothbench.study.runtime.reads import RECORDER

BRIDGE = Path(__file__).with_name("bridge.R")


class RPlugin:
    """Has `fit` and `path` if the R file does. One R process serves all calls, until it dies."""

    def __init__(self, root: Path, file: Path, clock: Clock) -> None:
        self._root, self._file, self._clock = root, file.relative_to(root), clock
        for definition in self._start().splitlines():
            verb, *arguments = definition.split()
            setattr(self, verb, self._function(verb, arguments))

    def _start(self) -> str:
        if not shutil.which("Rscript"):
            raise StudyError(f"{self._file} is in R, but Rscript is not on the PATH")
        RECORDER.note(BRIDGE)
        RECORDER.note(self._root / self._file)
        (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
        with RECORDER.paused():
            self._process = subprocess.Popen(
                ["Rscript", BRIDGE, self._file, f"/dev/fd/{their_in}", f"/dev/fd/{their_out}"],
                cwd=self._root,
                pass_fds=(their_in, their_out),
            )
        os.close(their_in)
        os.close(their_out)
        self._requests, self._replies = os.fdopen(our_out, "wb"), os.fdopen(our_in, "rb")
        try:
            status, message, _ = self._reply()
        except FailedFit as crash:
            status, message = "crash", str(crash)
        if status != "ok":
            raise StudyError(f"{self._file} cannot be imported: {' '.join(message.split())}")
        return message

    def _function(self, verb: str, arguments: list[str]) -> Callable[..., Any]:
        """In `arguments`, a name that has no default ends with `!`."""

        def call(x: Floats, y: Floats, /, rng: Generator, **options: Any) -> Any:
            fits = self._call(verb, x, y, int(rng.integers(2**31)), options)
            return fits[0] if verb == "fit" else fits

        # R's names, such as `lambda` or `all.knots`, do not fit in a Python signature.
        vars(call)["needs_sigma"] = "sigma!" in arguments
        if "...!" not in arguments:
            vars(call)["option_names"] = [name.removesuffix("!") for name in arguments[2:]]
        return call

    def _call(self, verb: str, x: Floats, y: Floats, seed: int, options: Any) -> list[Fit]:
        if self._process.poll() is not None:
            with self._clock:
                self._start()
        numbers = np.array([seed], float), x, y
        self._send(verb.encode(), r_literal(options).encode(), *map(np.ndarray.tobytes, numbers))
        status, message, seconds = self._reply()
        if status == "not_applicable":
            raise NotApplicable(message)
        if status != "ok":
            raise FailedFit(status, f"{message} ({self._file})")
        whole_milliseconds, count = np.frombuffer(self._bytes())
        self._clock.reported = seconds if SEES_CHILDREN else float(whole_milliseconds)
        fits = []
        for _ in range(int(count)):
            fitted, *rest = (np.frombuffer(self._bytes()) for _ in range(4))
            df, se, lam = (part if len(part) else None for part in rest)
            fits.append(Fit(fitted, df, se, lam))  # type: ignore[arg-type]
        return fits

    def _reply(self) -> tuple[str, str, float]:
        """A status, a message, and R's CPU time between its last two pauses for the clock."""
        readings = [0.0, 0.0]
        while (status := self._text()) == "clock":
            readings.append(cpu_of_helpers())
            self._send(b"")
        message = self._text()
        with RECORDER.paused():
            for kind, where, what in (line.split("\t", 2) for line in self._text().splitlines()):
                _note(kind, where, what)
        return status, message, readings[-1] - readings[-2]

    def _send(self, *parts: bytes) -> None:
        with contextlib.suppress(BrokenPipeError):  # reading the reply reports the crash
            for content in parts:
                self._requests.write(np.float64(len(content)).tobytes() + content)
            self._requests.flush()

    def _bytes(self) -> bytes:
        header = self._replies.read(8)
        if len(header) == 8:
            size = int(np.frombuffer(header)[0])
            if len(content := self._replies.read(size)) == size:
                return content
        raise FailedFit("crash", f"R {ending(self._process.wait())}")

    def _text(self) -> str:
        return self._bytes().decode(errors="replace")


def _note(kind: str, where: str, what: str) -> None:
    """Add to the record something that R has used. `where` is its working folder, or a version."""
    path = Path(os.path.normpath(Path(where) / what))
    with contextlib.suppress(OSError, ValueError):
        if kind == "package":
            RECORDER.note_package("R", what, where)
        elif kind == "command":
            RECORDER.note_command(["/bin/sh", "-c", what], Path(where))
        elif kind == "written":
            RECORDER.note_written(path)
        elif kind == "opened" or not path.is_dir():  # sourceCpp and fread look, then read from C
            RECORDER.note_touched(path)


def r_literal(value: Any) -> str:
    """R code for a JSON value. A list of scalars becomes a vector."""
    if isinstance(value, dict):
        return f"list({', '.join(f'{r_literal(k)} = {r_literal(v)}' for k, v in value.items())})"
    if isinstance(value, list):
        nested = any(isinstance(item, dict | list) for item in value)
        return f"{'list' if nested else 'c'}({', '.join(map(r_literal, value))})"
    if isinstance(value, str):
        return '"' + "".join(f"\\U{{{ord(character):x}}}" for character in value) + '"'
    text = json.dumps(value).replace("Infinity", "Inf")
    return {"true": "TRUE", "false": "FALSE", "null": "NULL"}.get(text, text)
