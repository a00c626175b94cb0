"""Run calls in a child process, so that a crash or a hang costs one result and not the study."""

import gc
import multiprocessing
import os
import pickle
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from smoothbench.study.runtime.clock import SET_UP_SECONDS, Clock
from smoothbench.study.runtime.reads import RECORDER, Read

Task = TypeVar("Task")
Result = TypeVar("Result")

LOG_BYTES = 2**20  # the most that is kept of what a job prints
_NAP = 0.003  # seconds in which quick results gather, as waking for each is costly
_FORK = multiprocessing.get_context("fork")


class Lost(NamedTuple):
    """Stands for the result of a call that never returned."""

    status: str
    message: str


def isolated(
    work: Callable[[Task], Result], tasks: Sequence[Task], clock: Clock, log: Path
) -> Generator[Result | Lost, None, None]:
    """`map(work, tasks)`, where a call is stopped when `clock` expires and prints go to `log`.

    What the child reads is added to this process's record.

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
    with RECORDER.paused():
        command = ["/bin/sh", "-c", "read _; kill -s KILL 0"]
        guard = subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=os.setpgrp)
        log.parent.mkdir(parents=True, exist_ok=True)
        printed = log.open("ab")
    receiver, sender = multiprocessing.Pipe()  # a socket, which holds more than a pipe

    def serve() -> None:
        os.setpgid(0, guard.pid)
        assert guard.stdin
        guard.stdin.close()
        receiver.close()
        os.dup2(printed.fileno(), 1)
        os.dup2(printed.fileno(), 2)
        clock.skip_set_up()
        pid, turn = os.getpid(), threading.Lock()

        def send(message: object) -> None:
            if os.getpid() == pid:
                with turn:
                    sender.send_bytes(pickle.dumps(message, 5))

        RECORDER.report = send  # at once, so that a crash or a hang loses nothing of the record
        RECORDER.settle()
        for task in tasks:
            result = work(task)
            RECORDER.settle()
            if os.getpid() != pid:  # the call forked, and its child has come back here too
                break
            clock.restart(SET_UP_SECONDS)
            sys.stdout.flush()
            send(result)
        os._exit(0)

    gc.freeze()  # or the child's collector would copy each page of what has been imported
    clock.restart(SET_UP_SECONDS)
    child = _FORK.Process(target=serve)
    with printed:
        try:
            with guard, receiver:
                child.start()
                sender.close()
                for _ in tasks:
                    result = _receive(receiver, child, clock, printed)
                    yield result
                    if isinstance(result, Lost):
                        return
        finally:
            child.kill()
            child.join()
            _trim(printed)


def _receive(receiver: Connection, child: BaseProcess, clock: Clock, printed: IO[bytes]) -> Any:
    try:
        while True:
            if select.select([receiver], [], [], 0)[0]:
                if not isinstance(message := pickle.loads(receiver.recv_bytes()), Read):
                    return message
                RECORDER.apply(message)
            else:
                _trim(printed)
                time.sleep(_NAP)
                if not child.is_alive() and not receiver.poll():
                    raise EOFError
                select.select([receiver], [], [], 0.05)
            if clock.expired():
                return Lost("timeout", f"stopped after {clock.timeout:g} s")
    except (EOFError, OSError):
        child.join(5)
        return Lost("crash", f"the process {ending(child.exitcode or 0)}")


def _trim(log: IO[bytes]) -> None:
    if os.fstat(log.fileno()).st_size > LOG_BYTES:
        log.truncate(LOG_BYTES)


def ending(code: int) -> str:
    return f"died: {signal.strsignal(-code)}" if code < 0 else f"exited with code {code}"


def in_lanes(work: Callable[[Sequence[Task]], None], tasks: Sequence[Task], cores: int) -> None:
    """Deal the tasks in turn to as many processes as there are cores, and raise their first error.

    The processes are forked, so what this one has imported is paid for once.
    """
    count = min(cores, len(tasks))
    if count < 2:
        return work(tasks)
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def lane(index: int) -> None:
        try:
            work(tasks[index::count])
        except (Exception, KeyboardInterrupt) as error:
            sender.send(error)
            raise SystemExit(1) from error

    lanes = [_FORK.Process(target=lane, args=(index,)) for index in range(count)]
    for process in lanes:
        process.start()
    for process in lanes:
        process.join()
    if receiver.poll():
        raise receiver.recv()
    for code in filter(None, (process.exitcode for process in lanes)):
        raise ChildProcessError(f"a process of this job {ending(code)}")
