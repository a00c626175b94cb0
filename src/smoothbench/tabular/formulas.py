"""Text that a spreadsheet would run as a formula, if it opened a CSV file that holds it."""

import re

from smoothbench.tabular.decimals import is_number

_FORMULA = re.compile(r"\s*[=@+-](?!(?i:inf|nan)\s*$)\W*\w")  # not a bare sign, as in +/- or -Inf
_SIGN_BUT_NO_NUMBER = re.compile(r"\0\s*(?:[=@]|[+-](?![\d.,]+(?:[eE][+-]?\d+)?\0))")


def inert(text: str) -> str:
    """With a leading apostrophe, if a spreadsheet needs one to take it as text."""
    return f"'{text}" if _FORMULA.match(text) and not is_number(text) else text


def all_inert(cells: list[str]) -> list[str]:
    """Most columns have nothing to mend, which one search shows."""
    suspect = _SIGN_BUT_NO_NUMBER.search("\0".join(["", *cells, ""]))
    return list(map(inert, cells)) if suspect else cells
