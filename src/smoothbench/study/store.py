"""Files that are whole or absent, locks that die with their holder, and the finished batches."""

import fcntl
import hashlib
import pickle
import uuid
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple


class Span(NamedTuple):
    """Replicates `start` to `stop - 1` of one series, and their file if they are finished."""

    start: int
    stop: int
    file: Path | None = None


def file_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    temporary.write_bytes(content)
    temporary.replace(path)


def save(path: Path, value: object) -> None:
    write(path, pickle.dumps(value))


def load(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def lock(path: Path, wait: bool = True) -> IO[bytes]:
    """Hold `path` until the returned file is closed, or this process ends in any way."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        file.close()
        raise
    return file


def batch_file(series: Path, span: Span, timed_out_at: float | None) -> Path:
    return series / f"{span.start}_{span.stop}_{timed_out_at or 'inf'}.batch"


def cover(files: Iterable[Path], count: int, timeout: float, batch_size: int) -> list[Span]:
    """Spans that tile replicates 1 to `count`, using finished batches for as many as possible.

    A batch in which a fit timed out does not serve a run that allows more time.
    """
    finished = defaultdict(list)
    for file in sorted(files):
        first, end, limit = file.stem.split("_")
        if int(end) <= count + 1 and timeout <= float(limit):
            finished[int(first)].append(Span(int(first), int(end), file))
    # Runs with other batch sizes leave overlaps, so work backwards for the best tiling.
    edges = sorted({1, count + 1, *finished, *(s.stop for at in finished.values() for s in at)})
    missing, best = {count + 1: 0}, {}
    for start, stop in reversed(list(pairwise(edges))):
        costs = {span: missing[span.stop] for span in finished[start]}
        costs[Span(start, stop)] = missing[stop] + stop - start
        best[start] = min(costs, key=costs.__getitem__)
        missing[start] = costs[best[start]]
    spans, at = [], 1
    while at <= count:
        span = best[at]
        starts = range(at, span.stop, batch_size)
        spans += [span] if span.file else [Span(a, min(a + batch_size, span.stop)) for a in starts]
        at = span.stop
    return spans
