"""The text of a file, of standard input, of a gzip archive, or of a workbook's sheets."""

import gzip
import io
import re
import sys
import zipfile
import zlib
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

MAX_BYTES = 10**9
STANDARD_INPUT = Path("-")
# The first that fits is taken. By the detector's own ranking, UTF-8's minus sign is three letters.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1"]
_PADDING = r'\0++(?![^,;|"\s])'  # NUL at the end of a cell, as in fixed-width exports


def load(path: Path) -> tuple[dict[str, str], str]:
    """The text of each sheet (a text file is one, with no name), and the encoding to write in."""
    try:
        with sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if content.startswith(b"\x1f\x8b"):
            content = gzip.open(io.BytesIO(content)).read(MAX_BYTES + 1)  # noqa: SIM115
        _check_size(path, len(content))
        if content.startswith(b"PK\3\4"):
            return _sheets(path, io.BytesIO(content)), "utf-8-sig"
    except (EOFError, SyntaxError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is damaged or cut short ({error})") from None

    # The first line that is not ASCII decides, so a stray byte further down cannot garble the
    # header. It passes through to the output as it is. UTF-16 needs an even length.
    end = next(re.finditer(rb"[\0-\x7f]*[^\n]*\n?", content)).end()
    top = content[: end - end % 2]
    fitting = from_bytes(top, cp_isolation=_ENCODINGS, threshold=99, preemptive_behaviour=False)
    found = min(fitting, key=lambda match: _ENCODINGS.index(match.encoding))
    # Excel marks its UTF-8 files, and misreads the accents in one that has lost the mark.
    encoding = "utf-8-sig" if found.bom and found.encoding == "utf_8" else found.encoding
    text = content.decode(encoding, "surrogateescape")
    if "\0" in text and "\0" in (text := re.sub(_PADDING, "", text)):
        raise ValueError(
            f"{path} is not plain text (it has NUL bytes); save it as 'CSV UTF-8' or .xlsx"
        )
    return {"": text}, encoding


def _sheets(path: Path, workbook: io.BytesIO) -> dict[str, str]:
    parts = zipfile.ZipFile(workbook)
    if "xl/workbook.xml" not in parts.namelist():
        raise ValueError(f"{path} is an archive but not .xlsx; unpack it, or save it as CSV")
    _check_size(path, sum(part.file_size for part in parts.infolist()))
    sheets = pd.read_excel(workbook, sheet_name=None, header=None, dtype=object, na_filter=False)
    return {name: cells.to_csv(header=False, index=False) for name, cells in sheets.items()}


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB")
