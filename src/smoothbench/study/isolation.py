"""Run calls in a child process, so that a crash or a hang costs one result and not the study."""

import multiprocessing
import os
import select
import signal
import subprocess
import sys
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, TypeVar

from smoothbench.study.clock import SET_UP_SECONDS, Clock

Task = TypeVar("Task")
Result = TypeVar("Result")


class Lost(NamedTuple):
    """Stands for the result of a call that never returned."""

    status: str
    message: str


def isolated(
    work: Callable[[Task], Result], tasks: Sequence[Task], clock: Clock, log: Path
) -> Generator[Result | Lost, None, None]:
    """`map(work, tasks)`, where a call is stopped when `clock` expires and prints go to `log`.

    A crash counts only if it happens again in a new process. The first may have come from outside,
    or from an earlier call, and the results must not depend on how the calls were batched.
    """
    done, crashed_at = 0, -1
    while done < len(tasks):
        for result in _until_lost(work, tasks[done:], clock, log):
            if isinstance(result, Lost) and result.status == "crash" and crashed_at != done:
                crashed_at = done
            else:
                done += 1
                yield result


def _until_lost(
    work: Callable[[Task], Result], tasks: Sequence[Task], clock: Clock, log: Path
) -> Generator[Result | Lost, None, None]:
    # The guard leads a new process group, which the child and its own children join. It kills that
    # group when its input closes, which happens even if this process dies by kill -9.
    guard = subprocess.Popen(
        ["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0
    )
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def serve() -> None:
        os.setpgid(0, guard.pid)
        assert guard.stdin
        guard.stdin.close()
        receiver.close()
        with log.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        clock.skip_set_up()
        for task in tasks:
            result = work(task)
            clock.restart(SET_UP_SECONDS)
            sys.stdout.flush()
            sender.send(result)
        os._exit(0)

    log.parent.mkdir(parents=True, exist_ok=True)
    clock.restart(SET_UP_SECONDS)
    child = multiprocessing.get_context("fork").Process(target=serve)
    try:
        with guard, receiver:
            child.start()
            sender.close()
            for _ in tasks:
                result = _receive(receiver, child, clock)
                yield result  # type: ignore[misc]
                if isinstance(result, Lost):
                    return
    finally:
        child.kill()
        child.join()


def _receive(
    receiver: Connection, child: multiprocessing.process.BaseProcess, clock: Clock
) -> object:
    try:
        while not select.select([receiver], [], [], 0.05)[0]:
            if clock.expired():
                return Lost("timeout", f"stopped after {clock.timeout:g} s")
            if not child.is_alive() and not receiver.poll():
                raise EOFError
        return receiver.recv()
    except (EOFError, OSError):
        child.join(5)
        return Lost("crash", f"the process {ending(child.exitcode or 0)}")


def ending(code: int) -> str:
    return f"died: {signal.strsignal(-code)}" if code < 0 else f"exited with code {code}"
