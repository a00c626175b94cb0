"""Widths of text, so that tables and figures are laid out without trial drawing."""

import re
from collections.abc import Callable, Iterator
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
    """Break after commas if that costs no line, else at spaces; inside a word only if it must."""
    if "\n" in text:
        return [line for part in text.split("\n") for line in wrap(part, room, width)]
    if width(text) <= room:
        return [text]
    words = [piece for word in text.split(" ") for piece in _cut(word, room, width)]
    by_word, by_phrase = (_fill(p, room, width) for p in (words, re.split("(?<=,) ", text)))
    neat = len(by_phrase) <= len(by_word) and max(map(width, by_phrase)) <= room
    return by_phrase if neat else by_word


def _fill(pieces: list[str], room: float, width: Callable[[str], float]) -> list[str]:
    lines = pieces[:1]
    for piece in pieces[1:]:
        if width(f"{lines[-1]} {piece}") <= room:
            lines[-1] += f" {piece}"
        else:
            lines.append(piece)
    return lines


def _cut(word: str, room: float, width: Callable[[str], float]) -> Iterator[str]:
    while len(word) > 1 and width(word) > room:
        fits = next(i for i in range(1, len(word)) if width(word[: i + 1]) > room)
        cut = max(word.rfind(mark, 0, fits) for mark in "_-/,") + 1 or fits
        yield word[:cut]
        word = word[cut:]
    yield word


def even_parts(count: int, most: int) -> list[slice]:
    """The fewest slices of at most `most` items that cover `count`, as equal as they can be."""
    parts = -(-count // max(most, 1))
    ends = [-(-count * part // parts) for part in range(1, parts + 1)]
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
