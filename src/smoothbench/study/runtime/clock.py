"""The time that a method is charged for: its own work, and not imports or compilation."""

import builtins
import contextlib
import mmap
import os
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

from smoothbench.study.runtime import store

SET_UP_SECONDS = 1800  # the time-out of an import or a compilation
SEES_CHILDREN = sys.platform == "linux"  # elsewhere a child's CPU time shows only once it has ended

T = TypeVar("T")


def cpu_of_helpers() -> float:
    """The CPU seconds of the other living processes of this group, and of their ended children."""
    seconds, own, group = 0.0, os.getpid(), os.getpgrp()
    for pid in map(int, filter(str.isdigit, os.listdir("/proc") if SEES_CHILDREN else ())):  # noqa: PTH208
        with contextlib.suppress(OSError):  # it has ended
            if pid != own and os.getpgid(pid) == group:
                ended = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
                seconds += time.clock_gettime(~pid << 3 | 2)  # its clock, as clock_getcpuclockid
                seconds += sum(map(int, ended)) / os.sysconf("SC_CLK_TCK")
    return seconds


class Clock:
    """Counts CPU time, and keeps a deadline in memory that a supervising process shares."""

    def __init__(self, timeout: float, compile_lock: Path | None = None) -> None:
        self.timeout = timeout
        self.reported: float | None = None  # set by a call that has timed itself in R
        self._compile_lock = compile_lock
        self._deadline = memoryview(mmap.mmap(-1, 8)).cast("d")
        self._pauses = self._compilations = 0
        self._uncharged = 0.0
        self._held: IO[bytes] | None = None
        self._watching_numba = False

    def cpu(self) -> float:
        ended, now = resource.getrusage(resource.RUSAGE_CHILDREN), time.process_time()
        seconds = now + ended.ru_utime + ended.ru_stime - self._uncharged
        if SEES_CHILDREN:
            with contextlib.suppress(ChildProcessError):  # the quickest way to learn of none
                os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
                seconds += cpu_of_helpers()
                self._uncharged += time.process_time() - now
        return seconds

    def timed(self, call: Callable[[], T]) -> tuple[T, float]:
        """The result of `call`, and its CPU seconds. The call has a time-out of its own."""
        self.restart()
        self.reported = None
        start = self.cpu()
        result = call()
        return result, max(self.cpu() - start, 0) if self.reported is None else self.reported

    def restart(self, seconds: float | None = None) -> None:
        self._deadline[0] = time.monotonic() + (seconds or self.timeout)

    def expired(self) -> bool:
        return time.monotonic() > self._deadline[0]

    def __enter__(self) -> None:
        """Stop the clock for the length of a `with` block."""
        self._pauses += 1
        if self._pauses == 1:
            self._paused_at = self.cpu(), self._deadline[0] - time.monotonic()
            self.restart(SET_UP_SECONDS)

    def __exit__(self, *_: object) -> None:
        self._pauses -= 1
        if self._pauses == 0:
            cpu, time_left = self._paused_at
            self._uncharged += self.cpu() - cpu
            self.restart(time_left)

    def skip_set_up(self) -> None:
        """From now on, stop the clock while this process imports or numba compiles."""
        plain_import = builtins.__import__

        def paused_import(name: str, *args: Any, **kwargs: Any) -> Any:
            relative = args[3] if len(args) > 3 else kwargs.get("level")
            if self._pauses or relative or name in sys.modules:
                return plain_import(name, *args, **kwargs)
            with self:
                module = plain_import(name, *args, **kwargs)
                self.watch_numba()
                return module

        builtins.__import__ = paused_import
        self.watch_numba()

    def watch_numba(self) -> None:
        """Take turns with other jobs to compile: the first fills the cache, the rest read it."""
        event: Any = sys.modules.get("numba.core.event")
        if self._watching_numba or not hasattr(event, "register"):
            return
        self._watching_numba = True
        hooks = {"on_start": self._start_compiling, "on_end": self._end_compiling}
        event.register("numba:compiler_lock", type("Turns", (event.Listener,), hooks)())

    def _start_compiling(self, _: object) -> None:
        self.__enter__()
        self._compilations += 1
        if self._compilations == 1 and self._compile_lock:
            self.restart(float("inf"))
            self._held = store.lock(self._compile_lock)
            self.restart(SET_UP_SECONDS)

    def _end_compiling(self, _: object) -> None:
        self._compilations -= 1
        if self._compilations == 0 and self._held:
            self._held.close()
        self.__exit__()
