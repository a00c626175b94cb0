"""Files that are whole or absent, locks that die with their holder, and blocks of replicates.

A block, such as `curves/pspline/<scenario>/1-25.npz`, has arrays with one row for each replicate,
or a single row if all share it. Its header says what it was made from, so it can be judged alone.
"""

import contextlib
import fcntl
import json
import re
import time
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from smoothbench.study import StudyError

UNFINISHED = ".unfinished-"  # starts the name of a file that is being written
_DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(UNFINISHED + uuid.uuid4().hex)
    try:
        with temporary.open("wb") as file:
            yield file
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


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


@dataclass
class Block:
    """The header of a block. `key` hashes its settings, and `reads` is what its job read."""

    replicates: tuple[int, int]  # the first and the last
    key: str
    reads: dict[str, str]
    run: str
    facts: dict[str, Any] = field(default_factory=dict)
    # The replicates that failed for want of something, with the time-out that they had. One that
    # lacked anything else has 0, so that any later run tries it again.
    cut_short: list[tuple[int, float]] = field(default_factory=list)
    written: int = field(default_factory=time.time_ns)

    @property
    def name(self) -> str:
        return "{}-{}.npz".format(*self.replicates)

    def save(self, folder: Path, arrays: Mapping[str, Any]) -> None:
        with replacing(folder / self.name) as file:
            np.savez(file, header=np.bytes_(json.dumps(asdict(self))), **arrays)


def blocks_in(folder: Path) -> list[Block]:
    """Oldest first. A damaged block, or a copy under another name, counts as absent."""
    found = []
    for path in folder.glob("*.npz"):
        if re.fullmatch(r"\d+-\d+", path.stem):
            with contextlib.suppress(*_DAMAGE), path.open("rb") as file:
                block = Block(**json.loads(np.load(file)["header"].item()))
                found += [block] if block.name == path.name else []
    return sorted(found, key=lambda block: block.written)


class Rows:
    """Replicates 1 to `count`, each from the newest of `blocks` that holds it."""

    def __init__(self, folder: Path, blocks: list[Block], count: int) -> None:
        self.folder, self.count, self._blocks = folder, count, blocks
        self._source = np.full(count + 1, -1, np.int32)
        for index, block in enumerate(blocks):
            self._source[block.replicates[0] : block.replicates[1] + 1] = index
        self._open = lru_cache(8)(np.load)
        self._arrays: dict[tuple[int, str], NDArray[Any] | None] = {}

    def blocks(self, span: range | None = None) -> list[Block]:
        """Those in use, for all the replicates or for some."""
        sources = self._source[span.start : span.stop] if span else self._source
        return [self._blocks[index] for index in sorted(set(sources.tolist()) - {-1})]

    def holds(self, block: Block, replicate: int) -> bool:
        index = self._source[replicate] if replicate <= self.count else -1
        return bool(index >= 0 and self._blocks[index] is block)

    def forget(self, block: Block, replicate: int) -> None:
        if self.holds(block, replicate):
            self._source[replicate] = -1

    def gaps(self, span: range) -> list[range]:
        """The runs of replicates in `span` that no block holds."""
        return [run for run, index in self._runs(span) if index < 0]

    def array(self, name: str, span: range) -> NDArray[Any] | None:
        """One row for each replicate, NaN if it has none, or None if none has. Do not edit it."""
        parts = []
        for run, index in self._runs(span):
            rows, first = self._load(index, name), self._blocks[index].replicates[0]
            if rows is not None and len(rows) == 1:
                parts.append((run, np.broadcast_to(rows, (len(run), *rows.shape[1:]))))
            elif rows is not None:
                parts.append((run, rows[run.start - first : run.stop - first]))
        if sum(len(run) for run, _ in parts) == len(span):
            return parts[0][1] if len(parts) == 1 else np.concatenate([rows for _, rows in parts])
        if not parts:
            return None
        whole = np.full((len(span), *parts[0][1].shape[1:]), np.nan)
        for run, rows in parts:
            whole[run.start - span.start : run.stop - span.start] = rows
        return whole

    def required(self, name: str, span: range) -> NDArray[Any]:
        rows = self.array(name, span)
        assert rows is not None
        return rows

    def row(self, name: str, replicate: int) -> Any:
        index = int(self._source[replicate])
        if (rows := self._load(index, name)) is None:
            return None
        return rows[0 if len(rows) == 1 else replicate - self._blocks[index].replicates[0]]

    def names(self, replicate: int) -> list[str]:
        return list(self._open(self.folder / self._blocks[self._source[replicate]].name).files)

    def _runs(self, span: range) -> list[tuple[range, int]]:
        sources = self._source[span.start : span.stop]
        edges = [0, *(np.flatnonzero(np.diff(sources)) + 1).tolist(), len(sources)]
        return [(span[a:b], int(sources[a])) for a, b in pairwise(edges)]

    def _load(self, index: int, name: str) -> NDArray[Any] | None:
        """Only the latest block is kept, as replicates are read in order."""
        if (index, name) not in self._arrays:
            self._arrays = {key: rows for key, rows in self._arrays.items() if key[0] == index}
            self._arrays[index, name] = self._read(index, name)
        return self._arrays[index, name]

    def _read(self, index: int, name: str) -> NDArray[Any] | None:
        path = self.folder / self._blocks[index].name
        try:
            arrays = self._open(path)
            return np.asarray(arrays[name]) if name in arrays.files else None
        except (zipfile.BadZipFile, EOFError):
            path.unlink()
            raise StudyError(f"{path} was damaged; run the study again to remake it") from None


def spans(count: int, size: int) -> list[range]:
    """Replicates 1 to `count` in runs of `size`."""
    return [range(a, min(a + size, count + 1)) for a in range(1, count + 1, size)]


def block_rows(n: int) -> int:
    """How many replicates of n points are held in memory together."""
    return min(max(1_000_000 // n, 1), 1000)
