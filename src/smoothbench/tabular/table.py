"""A CSV or TSV file as rows of text: where its header is, and which cells make a column."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

SEPARATORS = ",\t;|"
MAX_BYTES = 10**9
MAX_LINES_ABOVE_HEADER = 200
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?", re.IGNORECASE)


class Table:
    """The rows under the first line that holds all of `names`, whichever separator it uses."""

    def __init__(self, path: Path, names: Sequence[str]) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB")
        self.path = path
        self._content = path.read_bytes()
        if self._content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise ValueError(f"{path} is in UTF-16; save it as 'CSV UTF-8'")
        # Excel marks its UTF-8 files, and misreads the accents in one that has lost the mark.
        self.encoding = "utf-8-sig" if self._content.startswith(codecs.BOM_UTF8) else "utf-8"
        self.separator, self._header_line, self.header = self._find_header(names)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line number and cells of each row that is not blank, as wide as the header."""
        width, line = len(self.header), self._header_line
        lines = islice(self._lines(), line, None)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                line = self._header_line + reader.line_num
                if len(cells) != width:
                    if "".join(cells[width:]).strip():
                        raise ValueError(
                            f"{self.path}, line {line}: {len(cells)} cells under a header of "
                            f"{width}; put quotes around a value that holds {self.separator!r}, "
                            "or name the first column (in R, write with row.names = FALSE)"
                        )
                    cells = (cells + [""] * width)[:width]
                if "".join(cells).strip():
                    yield line, cells
        except csv.Error as error:
            raise ValueError(f"{self.path}, line {line + 1}: check its quotes ({error})") from None

    def columns(self, names: Sequence[str]) -> list[list[str]]:
        """The cells of each named column, without the spaces around them."""
        wanted: list[tuple[int, list[str]]] = [(self._position(name), []) for name in names]
        last = None
        for last in self.rows():
            for position, column in wanted:
                column.append(last[1][position].strip())
        if last is None:
            raise ValueError(f"{self.path} has a header but no rows")
        self._refuse_totals(*last)
        return [column for _, column in wanted]

    def line_of(self, row: int) -> int:
        return next(islice(self.rows(), row, None))[0]

    def _lines(self) -> io.TextIOWrapper:
        # Bytes that are not UTF-8, as in a column of Latin-1 names, pass through to the output.
        return io.TextIOWrapper(io.BytesIO(self._content), self.encoding, "surrogateescape", "")

    def _find_header(self, names: Sequence[str]) -> tuple[str, int, list[str]]:
        candidates = [
            (
                separator,
                number,
                next(csv.reader([line], delimiter=separator, skipinitialspace=True)),
            )
            for number, whole in enumerate(islice(self._lines(), MAX_LINES_ABOVE_HEADER + 1), 1)
            if (line := whole[: csv.field_size_limit()]).strip()
            for separator in SEPARATORS
        ]
        if not candidates:
            raise ValueError(f"{self.path} is empty")

        def absent(cells: list[str]) -> list[str]:
            keys = set(map(_key, cells))
            return [name for name in names if _key(name) not in keys]

        best = min(candidates, key=lambda candidate: len(absent(candidate[2])))
        if len(absent(best[2])) == len(names):  # No name to go by: show the widest line.
            best = max(candidates, key=lambda candidate: len(candidate[2]))
        if missing := absent(best[2]):
            raise ValueError(
                f"{self.path} has no column {' or '.join(map(repr, missing))}; read as UTF-8 CSV "
                f"or TSV, line {best[1]} has {', '.join(map(repr, best[2])):.300}"
            )
        return best

    def _position(self, name: str) -> int:
        exact = [i for i, cell in enumerate(self.header) if cell.strip() == name]
        found = exact or [i for i, cell in enumerate(self.header) if _key(cell) == _key(name)]
        if len(found) > 1:
            raise ValueError(f"{self.path} has {len(found)} columns named {name!r}; rename one")
        return found[0]

    def _refuse_totals(self, line: int, last_row: list[str]) -> None:
        """A last row of sums would pass for one more observation, far from the others."""
        for position, cell in enumerate(last_row):
            if _TOTAL.fullmatch(cell.strip()) and not any(
                cells[position] == cell for number, cells in self.rows() if number != line
            ):
                raise ValueError(
                    f"{self.path}, line {line}: remove this {cell!r} row; it is not data"
                )


def _key(name: str) -> str:
    """A column name without its case, spacing, or the '#' that numpy puts before a header."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().removeprefix("# ").split())
