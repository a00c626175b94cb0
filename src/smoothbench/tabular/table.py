"""A file as rows of text under a header."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from smoothbench.smoothers.inputs import MAX_POINTS
from smoothbench.tabular import header, source
from smoothbench.tabular.dates import is_date
from smoothbench.tabular.decimals import is_number
from smoothbench.tabular.header import SPACES, Row

_CELLS_PER_CHUNK = 500_000
_SPARE_COLUMNS = 2  # read beyond the header's, to notice rows that are too wide


@dataclass(frozen=True)
class Choices:
    """What the user has said about a file that can be read in two ways."""

    decimal: str | None = None
    date_format: str | None = None
    header: bool | None = None
    row_names: bool | None = None
    sheet: str | None = None

    def is_value(self, cell: str) -> bool:
        return is_number(cell) or is_date(cell.strip(), self.date_format)


class Table:
    """The rows under the header that holds `names`. `places` gives the column of each name."""

    def __init__(self, path: Path, names: Sequence[str], choices: Choices) -> None:
        self.name = "standard input" if path == source.STANDARD_INPUT else str(path)
        sheets, self.encoding = source.load(path)
        text = self._choose_sheet(sheets, names, choices.sheet)
        lines = header.first_lines(text)
        rows = header.split_every_way(lines)
        top, self.places = self._find_header(rows, names, choices)
        self.separator, self.header, self._header_end = top.separator, top.cells, top.last_line
        self.lines_above = sorted({row.line for row in rows if row.line < top.line})

        below = [row for row in rows if row.line > top.last_line and row.separator == top.separator]
        if self._has_row_names([row for row in below if not row.is_comment], lines, choices):
            self.header, self.places = ["", *self.header], [place + 1 for place in self.places]

        text = text[sum(map(len, lines[: top.last_line])) :]
        self.line_count = text.count("\n") + text.count("\r") - text.count("\r\n")
        self.line_count += not text.endswith(("\n", "\r"))
        if self.line_count > MAX_POINTS:
            raise ValueError(f"{self.name} is over the limit of {MAX_POINTS:,} rows")
        if self.separator == SPACES:
            text = text.replace("\t", " ")
        # pandas takes the number of columns from the first line, so it gets one of our own.
        self._columns = list(range(len(self.header) + _SPARE_COLUMNS))
        self._body = f"{self.separator.join(map(str, self._columns))}\n{text}".encode(
            errors="surrogateescape"
        )
        self._row_ends: list[int] | None = None

    def chunks(self) -> Iterator[pd.DataFrame]:
        """All cells as text, a part of the rows at a time. The index counts rows from 0."""
        count = 0
        try:
            for chunk in pd.read_csv(
                io.BytesIO(self._body),
                sep=self.separator,
                usecols=self._columns,
                index_col=False,
                dtype=object,
                na_filter=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                encoding_errors="surrogateescape",
                chunksize=1 + _CELLS_PER_CHUNK // len(self._columns),
            ):
                count += len(chunk)
                yield chunk.set_axis(self._columns, axis=1)
        except pd.errors.ParserError as error:
            self._follow_quotes()
            raise ValueError(f"{self.name}: {error}") from None
        if count < self.line_count and self._row_ends is None:
            self._follow_quotes()

    def name_of(self, place: int) -> str:
        name = self.header[place]
        return " ".join((name.removeprefix("#") if place == 0 else name).split()) or name

    def line_of(self, row: int) -> int:
        return self._header_end + 1 + (row if self._row_ends is None else self._row_ends[row])

    def error(self, row: int, problem: str) -> ValueError:
        return ValueError(f"{self.name}, line {self.line_of(row)}: {problem}")

    def _follow_quotes(self) -> None:
        """Where cells span lines, pandas neither counts lines nor minds a quote left open."""
        lines = io.TextIOWrapper(io.BytesIO(self._body), "utf-8", "surrogateescape", newline="")
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        self._row_ends = []
        try:
            for _ in reader:
                self._row_ends.append(reader.line_num - 1)
        except csv.Error as error:
            raise self.error(len(self._row_ends) - 1, f"check its quotes ({error})") from None

    def _choose_sheet(self, sheets: dict[str, str], names: Sequence[str], given: str | None) -> str:
        found = [name for name, text in sheets.items() if text.strip()]
        if not found:
            raise ValueError(f"{self.name} is empty")
        if given is not None:
            found = [name for name in found if name.casefold() == given.casefold()]
        elif len(found) > 1:
            tops = {name: header.first_lines(sheets[name]) for name in found}
            fit = [n for n in found if header.holding(header.split_every_way(tops[n]), names)]
            found = fit or found
        if len(found) != 1:
            listed = ", ".join(map(repr, found or sheets))
            advice = f"choose one of {listed} with --sheet" if any(sheets) else "it has no sheets"
            raise ValueError(f"{self.name}: {advice}")
        return sheets[found[0]]

    def _find_header(
        self, rows: list[Row], names: Sequence[str], choices: Choices
    ) -> tuple[Row, list[int]]:
        if not rows:
            raise ValueError(f"{self.name} is empty")
        named = None if choices.header is False else header.holding(rows, names)
        places = [int(name) - 1 if name.isdecimal() else -1 for name in names]
        first = header.by_number(rows, places[:2], choices.is_value) if min(places) >= 0 else None
        if first and max(places) < len(first.cells):
            if named is None or named.line > first.line:
                return _header_above(first, rows, choices), places
            if named == first and choices.header is None and all(map(is_number, named.cells)):
                raise ValueError(
                    f"{self.name}, line {first.line} may be a header or a row of data; "
                    "say which with --header or --no-header"
                )
        if named is None:
            shown = header.nearest(rows, names)
            absent = " or ".join(repr(name) for name in names if not shown.matches(name))
            raise ValueError(
                f"{self.name} has no column {absent or 'numbers to go by'}; line {shown.line} has "
                f"{', '.join(map(repr, shown.cells)):.300}. Give names, or numbers counting from 1"
            )
        for name in names:
            if (count := len(named.matches(name))) > 1:
                raise ValueError(f"{self.name} has {count} columns named {name!r}; rename one")
        return named, [named.matches(name)[0] for name in names]

    def _has_row_names(self, rows: list[Row], lines: list[str], choices: Choices) -> bool:
        """R's write.table puts no name above its row names, so each row has one cell more."""
        if choices.row_names is not None:
            return choices.row_names
        width = len(self.header)
        if not rows or any(len(row.cells) != width + 1 for row in rows):
            return False
        quoted = lines[rows[0].line - 1].startswith('"')
        if any(row.cells[-1].strip() for row in rows):
            return quoted and all(row.cells[0].isdecimal() for row in rows)
        counted = all(row.cells[0] == str(i) for i, row in enumerate(rows, 1))
        if (quoted or counted) and width - 1 not in self.places:
            raise ValueError(
                f"{self.name}, line {rows[0].line} may start with a row name, as R writes them, or "
                "end in a spare separator; say which with --row-names or --no-row-names"
            )
        return False


def _header_above(first: Row, rows: list[Row], choices: Choices) -> Row:
    """For columns given by number: the top row as wide as the data, or else one that is made up."""
    shape = first.separator, len(first.cells)
    top = next(row for row in rows if (row.separator, len(row.cells)) == shape)
    if choices.header or (choices.header is None and not any(map(choices.is_value, top.cells))):
        return top
    names = [f"column_{number}" for number in range(1, len(first.cells) + 1)]
    return Row(top.line, top.line - 1, first.separator, names)
