"""Prose in LaTeX: what a plugin says of itself, the works that it cites, and both as HTML."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape
from pybtex.database import BibliographyData, parse_file
from pybtex.exceptions import PybtexError
from pylatexenc.latex2text import LatexNodes2Text

from smoothbench.reporting import catalog, digits, text
from smoothbench.reporting.study import Study
from smoothbench.study import StudyError

RULES = {
    "gcv": "generalised cross-validation (GCV)",
    "reml": "restricted maximum likelihood (REML)",
    "cv": "ten-fold cross-validation",
    "auto": "guarded generalised cross-validation (guarded GCV)",
}
DEGREES = ["constant", "linear", "quadratic", "cubic", "quartic", "quintic"]
OPENINGS = {"noises": "The data have ", "designs": "The design has "}  # of a lower-case docstring
CITATION = re.compile(r"\\cite([tp])\{([^}]*)\}")


class Verbatim(str):
    """Text that enters a LaTeX template as it is. All else is escaped."""


def _printed(value: Any) -> str:
    if isinstance(value, Verbatim):
        return value
    if isinstance(value, list | tuple):
        return ", ".join(map(_printed, value))
    return f"{value:g}" if isinstance(value, float) else text.latex(str(value))


def environment(root: Path, latex: bool) -> jinja2.Environment:
    """Jinja for the files of a study. In LaTeX its tags are << >>, <% %> and <# #>."""
    plain = jinja2.Environment(
        loader=jinja2.FileSystemLoader([root / "analysis" / "templates", root]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        autoescape=not latex,
    )
    plain.filters |= {"listed": digits.listed, "counted": digits.counted, "verbatim": Verbatim}
    plain.filters |= {"sentence": text.sentence, "html": lambda words: Markup(text.html(words))}
    plain.filters["degree"] = lambda k: DEGREES[k] if k < len(DEGREES) else f"degree-{k}"
    plain.filters |= {"in_words": digits.in_words, "plain": "{:g}".format, "latex": text.latex}
    plain.filters["settings"] = _settings
    plain.filters["signed"] = lambda value: Verbatim(f"{value:+g}")
    return plain.overlay("<%", "%>", "<<", ">>", "<#", "#>", finalize=_printed) if latex else plain


class Descriptions:
    """Each entry as its plugin describes it: by the .tex file beside it, or else its docstring."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.rules: set[str] = set()  # the tuning rules named so far
        self._first: dict[tuple[str, str], Any] = {}
        self._templates = environment(study.root, latex=True)
        self._templates.filters["rule"] = self.rule

    def rule(self, name: str) -> str:
        """A tuning rule in words; after its first mention, by its initials."""
        words = RULES.get(name, name)
        known = name in self.rules or (name == "auto" and "gcv" in self.rules)
        self.rules.add(name)
        return re.sub(r".*\((.+)\)", r"\1", words) if known else words

    def __call__(self, folder: str, entry: Any) -> Verbatim:
        if folder == "data":
            own = self._source(entry.file or entry.dataset)
            return Verbatim(text.latex(entry.description) if entry.description else own.strip())
        plugin = self.study.plugin(folder, entry)
        file = Path(plugin.get("file", f"{folder}/{entry.plugin}")).with_suffix(".tex")
        source = self._source(file) if "defaults" in plugin else ""
        options = plugin.get("defaults", {}) | entry.options
        first = self._first.setdefault((folder, entry.plugin), entry)
        variant = self.study.phrase(first.name) if first.name != entry.name else None
        if variant and folder == "methods" and "variant" not in source:
            earlier = plugin.get("defaults", {}) | first.options
            changed = _settings({k: v for k, v in options.items() if earlier.get(k) != v})
            return Verbatim(text.latex(f"This is {variant} with {changed or 'no change'}."))
        if not source:
            summary = "" if folder == "measures" else self.study.description(folder, entry)
            summary = OPENINGS.get(folder, "") + summary if summary[:1].islower() else summary
            settings = _settings({k: v for k, v in options.items() if v is not None})
            sentences = [summary.rstrip("."), settings and f"We use {settings}"]
            return Verbatim(text.latex(" ".join(f"{words}." for words in sentences if words)))
        context = {"variant": variant, "given": entry.options}
        try:
            filled = self._templates.from_string(source).render(options | context)
        except (jinja2.TemplateError, TypeError) as error:
            raise StudyError(f"{file}: {error}") from error
        return Verbatim(re.sub(r"(?m)^%.*\n", "", filled).strip())

    def _source(self, beside: str | Path) -> str:
        file = self.study.root / Path(beside).with_suffix(".tex")
        return file.read_text(encoding="utf-8") if file.is_file() else ""


def _settings(options: Mapping[str, Any]) -> str:
    return digits.listed([f"{k}{text.NO_BREAK}={text.NO_BREAK}{v}" for k, v in options.items()])


def bibliography(root: Path, latex: str) -> BibliographyData:
    """The entries that `latex` cites, from all the study's .bib files."""
    known: dict[str, Any] = {}
    for path in catalog.sources(root):
        try:
            known |= parse_file(path).entries if path.suffix == ".bib" else {}
        except PybtexError as error:
            raise StudyError(f"{path.relative_to(root)}: {error}") from error
    keys = sorted({key.strip() for _, group in CITATION.findall(latex) for key in group.split(",")})
    for key in set(keys) - known.keys():
        raise StudyError(
            f"{key!r} is cited, but is in no .bib file of analysis/ or a plugin folder"
        )
    return BibliographyData({key: known[key] for key in keys})


def to_bibtex(cited: BibliographyData) -> str:
    """Each field as it was typed. pybtex's own writer would escape its LaTeX a second time."""
    entries = []
    for key, entry in cited.entries.items():
        people = {role: " and ".join(map(str, names)) for role, names in entry.persons.items()}
        fields = [
            f"  {name} = {{{value}}},\n" for name, value in (people | dict(entry.fields)).items()
        ]
        entries.append(f"@{entry.type}{{{key},\n{''.join(fields)}}}\n")
    return "\n".join(entries)


def _words(latex: str) -> str:
    return str(LatexNodes2Text().latex_to_text(latex))


def _authors(entry: Any) -> list[str]:
    return [
        _words(" ".join(p.prelast_names + p.last_names)) for p in entry.persons.get("author", [])
    ]


def references(cited: BibliographyData) -> list[str]:
    """The list of references, as plain text."""
    lines = []
    for entry in cited.entries.values():
        field = {name.lower(): _words(value) for name, value in entry.fields.items()}
        source = [
            field[k] for k in ("journal", "booktitle", "publisher", "volume", "pages") if k in field
        ]
        who = f"{digits.listed(_authors(entry))} ({field.get('year', 'n.d.')})"
        lines.append(". ".join(filter(None, [who, field.get("title"), ", ".join(source)])) + ".")
    return sorted(lines)


def to_html(latex: str, cited: BibliographyData) -> Markup:
    """Headings, paragraphs, citations and mathematics, which browsers set from MathML."""

    def cite(match: re.Match[str]) -> str:
        works = []
        for entry in (cited.entries[key.strip()] for key in match[2].split(",")):
            names, year = _authors(entry), entry.fields.get("year", "n.d.")
            who = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
            works.append(f"{who} ({year})" if match[1] == "t" else f"{who}, {year}")
        return digits.listed(works) if match[1] == "t" else f"({'; '.join(works)})"

    pieces = re.split(
        r"(\\\[.*?\\\]|(?<!\\)\$.*?\$|\\(?:subsection|paragraph)\{[^\n]*\}$|\n\n+)",
        CITATION.sub(cite, latex),
        flags=re.DOTALL | re.MULTILINE,
    )
    html = ""
    for piece in pieces:
        if piece.startswith((r"\[", "$")):
            formula = piece.strip("$").removeprefix(r"\[").removesuffix(r"\]")
            formula = formula.replace(r"\mathdollar", r"\$")
            html += text.mathml(formula, "inline" if piece[0] == "$" else "block")
        elif heading := re.fullmatch(r"\\(subsection|paragraph)\{(.*)\}", piece):
            title = to_html(heading[2], cited)
            html += f"<h3>{title}</h3><p>" if heading[1] == "subsection" else f"<b>{title}</b>"
        else:
            html += "<p>" if piece.startswith("\n\n") else str(escape(_words(piece)))
    return Markup(html)
