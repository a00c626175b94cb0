"""A quiet console: one bar for the whole study, in place of Snakemake's lines for each job."""

import contextlib
import logging
import sys
import threading
from collections import Counter
from pathlib import Path

from tqdm import tqdm

# The events that Snakemake defines for its logger plugins, and the openings of its other remarks.
_ROUTINE_EVENTS = (
    "job_info job_started job_finished progress run_info resources_info workflow_started"
)
_ROUTINE_REMARKS = (
    *("Assuming unrestricted", "Building DAG", "Using shell", "Provided ", "Rules claiming"),
    *("Conda environments: ignored", "Select jobs", "Touching output", "Removing temporary"),
    "Warning: the following output files of rule describe",  # `measure` has written it too
    *("Shutting down", "Exiting because", "Activating conda"),
    *("Complete log", "Elapsed time", "Restored previous", "Removing output files"),
    "Cannot restore",
)


def is_worth_showing(faults: Path, record: logging.LogRecord) -> bool:
    """A job of ours that has told its fault needs no account of its command and exit code."""
    if record.levelno >= logging.ERROR and "smoothbench.study.runtime.steps" in str(vars(record)):
        return not faults.exists()
    is_routine = str(getattr(record, "event", "")) in _ROUTINE_EVENTS.split()
    return not is_routine and not str(record.msg).startswith(_ROUTINE_REMARKS)


def fits_to_make(by_method: Counter[str]) -> str:
    shares = ", ".join(f"{method} {count:,}" for method, count in by_method.items())
    return f"Fits to make: {by_method.total():,}" + (f" ({shares})" if shares else "")


class Bar:
    """Follows the counts that jobs add to a file. Without a terminal it prints one line."""

    def __init__(self, counts: Path, total: int) -> None:
        self._counts, self._stop = counts, threading.Event()
        self._bar = tqdm(total=total, unit="fit", smoothing=0.05, disable=None if total else True)
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()
        if total and self._bar.disable:
            print(f"Fits to make: {total:,}", file=sys.stderr)

    def _follow(self) -> None:
        read = 0
        while not self._bar.disable:
            is_last = self._stop.wait(0.5)
            with contextlib.suppress(FileNotFoundError, ValueError), self._counts.open() as file:
                file.seek(read)
                self._bar.update(sum(map(int, file.read().split())))
                read = file.tell()
            if self._bar.n >= (self._bar.total or 0):
                self._bar.set_postfix_str("measuring and drawing")
            if is_last:
                self._bar.set_postfix_str("")
                self._bar.close()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
