"""Where a table starts, and what separates its cells. The columns that were asked for tell."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

MAX_LINES_ABOVE = 200
SPACES = " "
_SEPARATORS = "\t;|," + SPACES


@dataclass
class Row:
    """The text from one line on, split by one separator. A quoted cell may hold more lines."""

    line: int
    last_line: int
    separator: str
    cells: list[str]

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#")

    def matches(self, name: str) -> list[int]:
        alike = self._places.get(_key(name), [])
        return [place for place in alike if self.cells[place].strip() == name] or alike

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, cell in enumerate(self.cells):
            places.setdefault(_key(cell), []).append(place)
        return places


def first_lines(text: str, count: int = MAX_LINES_ABOVE + 10) -> list[str]:
    return list(islice(io.StringIO(text[:4_000_000], newline=""), count))


def split_every_way(lines: list[str]) -> list[Row]:
    """Each line that is not blank, by each separator."""
    spaced = [re.sub(r"^# +", "#", line.replace("\t", " ").strip()) + "\n" for line in lines]
    rows = []
    for start in range(len(lines)):
        for separator in _SEPARATORS:
            rest = (spaced if separator == SPACES else lines)[start:]
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
            with suppress(csv.Error):
                if "".join(cells := next(reader)).strip():
                    rows.append(Row(start + 1, start + reader.line_num, separator, cells))
    return rows


def holding(rows: list[Row], names: Sequence[str]) -> Row | None:
    """The header that holds all `names`. A title or comment that has them too ranks lower."""

    def rank(row: Row) -> tuple[int, bool, int]:
        words = len(row.cells) if row.separator == SPACES else 0
        return words, row.is_comment, row.line

    return min((row for row in rows if all(map(row.matches, names))), key=rank, default=None)


def by_number(rows: list[Row], places: list[int], is_value: Callable[[str], bool]) -> Row | None:
    """The first row with values in the columns at `places`."""
    wide = (row for row in rows if len(row.cells) > max(places))
    return next((row for row in wide if all(is_value(row.cells[i]) for i in places)), None)


def nearest(rows: list[Row], names: Sequence[str]) -> Row:
    """The row most like a header, to show where none holds all `names`."""

    def likeness(row: Row) -> tuple[int, bool, int]:
        split = len(row.cells) > 1 and row.separator != SPACES
        return sum(bool(row.matches(name)) for name in names), split, len(row.cells)

    return max(rows, key=likeness)


def _key(name: str) -> str:
    """A column name without its case, its spacing, or the '#' that numpy puts before a header."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().removeprefix("#").split())
