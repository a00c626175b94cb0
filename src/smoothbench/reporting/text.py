"""Text that stays text in every format, with mathematics only where it was asked for.

A string carries its mathematics between two private-use characters, so it can be joined and
formatted like any other. Each writer escapes the rest.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from pylatexenc.latexencode import get_builtin_uni2latex_dict

from smoothbench.reporting.digits import EMPTY, MINUS, SUPERSCRIPTS

OPEN, CLOSE = "\ue000", "\ue001"
HERE = "\ue002"  # in a finding: the analysis's own table or figure, such as "Table 2"
NO_BREAK = "\N{NO-BREAK SPACE}"

# Symbols come from the maths fonts: their text forms fall back to Type 3 bitmaps.
_SYMBOLS = {"{": r"\{", "}": r"\}", "\\": r"\backslash", "~": r"\sim", "$": r"\mathdollar"}
_SYMBOLS |= {"|": "|", MINUS: "-", "†": r"\dagger", "‡": r"\ddagger", "°": r"^\circ"}
_SYMBOLS |= {"\N{MULTIPLICATION SIGN}": r"\times", "\N{MICRO SIGN}": r"\mu", "·": r"\cdot"}
_SYMBOLS |= {"≥": r"\ge", "→": r"\to", "√": r"\surd", "\N{SCRIPT SMALL L}": r"\ell"}
_SPECIAL = {c: f"${{{symbol}}}$" for c, symbol in _SYMBOLS.items()}
_SPECIAL |= {"[": "{[}", "*": "{*}", "`": r"\`{}", "^": r"\^{}", '"': "''", NO_BREAK: "~"}
_SPECIAL |= {EMPTY: "--", "\N{EM DASH}": "---", "“": "``", "”": "''", "\u2019": "'", HERE: HERE}
# Of pylatexenc's translations, those that need no package: accents, Greek and the usual relations.
_PORTABLE = re.compile(
    r"""\\[&%#_]|\\[`'^~="u.rHvc]\{?\\?\w\}?|\\(ss|ae|AE|oe|OE|[oOlL])|\\ensuremath\{[<>]\}"""
    r"|\\ensuremath\{\\(pm|infty|leq|approx|neq)\}"
)
_VARIABLE = r"(?<![\w'.%&#$-])[nxyfp](?![\w'-]|[./]\w)"
_TOKEN = re.compile(rf"({_VARIABLE})|([{SUPERSCRIPTS}]+)|([₀-₉]+)|(-(?=-))|[^A-Za-z0-9 ]")


def with_math(label: str) -> str:
    """`label` with what stands between two $ signs marked as mathematics."""
    return re.sub(r"\$([^$]*)\$", rf"{OPEN}\1{CLOSE}", label)


def convert(text: str, words: Callable[[str], str], formula: Callable[[str], str]) -> str:
    parts = re.split(f"[{OPEN}{CLOSE}]", text)
    return "".join((formula if i % 2 else words)(part) for i, part in enumerate(parts))


def plain(text: str) -> str:
    return convert(text, str, "${}$".format)


def literal(text: str) -> str:
    """For Matplotlib, which sets $...$ as mathematics and leaves _labels out of a legend."""
    escaped = convert(text, lambda words: words.replace("$", r"\$"), "${}$".format)
    return re.sub("^_", r"$\\_$", escaped)


def markdown(text: str) -> str:
    # Brackets and "<" mean something only before "(" and before a tag's first character.
    special = re.compile(r"([\\`*_|$~&]|\](?=\()|<(?![\d ]))")
    formula = lambda source: "${}$".format(source.replace("|", r"\vert "))  # noqa: E731
    return convert(re.sub(r"[ \t\r\n]+", " ", text), lambda w: special.sub(r"\\\1", w), formula)


def html(text: str) -> str:
    from markupsafe import escape

    return convert(text, lambda words: str(escape(words)), mathml)


def mathml(formula: str, display: str = "inline") -> str:
    from latex2mathml.converter import convert

    return convert(formula.replace("<", r"\lt ").replace(">", r"\gt "), display=display)


def latex(text: str) -> str:
    """LaTeX that prints `text`. A lone n, x, y, f or p is set as a variable."""
    text = unicodedata.normalize("NFC", re.sub(r"[ \t\r\n]+", " ", text))
    return convert(text, lambda words: _TOKEN.sub(_token, words), "${}$".format)


def _token(match: re.Match[str]) -> str:
    variable, raised, lowered, hyphen = match.groups()
    if raised or lowered:
        digits = unicodedata.normalize("NFKC", match[0]).replace(MINUS, "-")
        return f"${'^' if raised else '_'}{{{digits}}}$"
    return f"${variable}$" if variable else "-{}" if hyphen else _character(match[0])


@cache
def _character(c: str) -> str:
    command = get_builtin_uni2latex_dict().get(ord(c), "")
    if c in _SPECIAL:
        return _SPECIAL[c]
    if _PORTABLE.fullmatch(command) or ("\u0391" <= c <= "\u03c9" and "ensuremath" in command):
        return f"{{{command}}}"
    return c if c.isascii() and c.isprintable() else f"{{[}}U+{ord(c):04X}]"


def sentence(text: str) -> str:
    """A sentence that may open with a phrase such as "the P-spline". Names keep their case."""
    return re.sub(r"(^|(?<=\w\w\. )|(?<=[\d%)]\. ))the ", "The ", text)
