"""Widths of text, so that tables and figures are laid out without trial drawing."""

from collections.abc import Callable
from functools import cache

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags


@cache
def _advance(character: str, family: str) -> float:
    font = get_font(findfont(FontProperties(family=[family])))
    if not font.get_char_index(ord(character)):
        return 0.8
    font.set_size(100, 72)
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100


def text_width(text: str, family: str, size: float) -> float:
    """The width in points of the longest line."""
    return size * max(sum(_advance(c, family) for c in line) for line in text.split("\n"))


def wrap(text: str, room: float, width: Callable[[str], float]) -> list[str]:
    """Break at plain spaces, and inside a word only if it is wider than `room`."""
    if "\n" in text:
        return [line for part in text.split("\n") for line in wrap(part, room, width)]
    lines: list[str] = []
    for word in text.split(" "):
        if lines and width(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
            continue
        while len(word) > 1 and width(word) > room:
            fits = max((i for i in range(1, len(word)) if width(word[:i]) <= room), default=1)
            cut = max(word.rfind(mark, 0, fits) for mark in "_-/,") + 1 or fits
            lines.append(word[:cut])
            word = word[cut:]
        lines.append(word)
    return lines


def even_parts(count: int, most: int) -> list[slice]:
    """The fewest slices of at most `most` items that cover `count`, as equal as they can be."""
    parts = -(-count // max(most, 1))
    ends = [-(-count * part // parts) for part in range(1, parts + 1)]
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
