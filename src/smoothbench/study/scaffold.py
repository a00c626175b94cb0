"""`smoothbench init` and `smoothbench new`. Neither overwrites a file."""

import re
import shlex
import shutil
from pathlib import Path

from smoothbench.study import PACKAGE, StudyError, plugins

_STUDY = "Snakefile analysis config data functions methods profiles results/README.md"
_GITIGNORE = ".snakemake/\n__pycache__/\n/results/*\n!/results/README.md\n"
_STARTERS = {
    (
        "method",
        ".py",
    ): '''"""A Gaussian kernel smoother. Replace it with your method, and describe that here."""

import numpy as np

from smoothbench import Fit


def fit(x, y, bandwidth=0.01):
    """x is sorted and lies in [0, 1]. Returning the fitted values alone is enough."""
    fitted, leverage = np.empty(len(x)), np.empty(len(x))
    for i, centre in enumerate(x):
        weights = np.exp(-0.5 * ((x - centre) / bandwidth) ** 2)
        fitted[i], leverage[i] = np.average(y, weights=weights), 1 / weights.sum()
    return Fit(fitted, df=leverage.sum(), lam=bandwidth)
''',
    (
        "method",
        ".R",
    ): """# A Gaussian kernel smoother. Replace it with your method, and describe that here.

# x is sorted and lies in [0, 1]. Return the fitted values, or list(fitted =, df =, se =, lam =).
fit <- function(x, y, bandwidth = 0.01) {
  sapply(x, function(centre) weighted.mean(y, dnorm(x, centre, bandwidth)))
}
""",
    (
        "function",
        ".py",
    ): '''"""A kink. Replace it with your test function, and describe that here."""

import numpy as np


def f(x, place=0.5):
    """The true value at each x in [0, 1]."""
    return np.abs(x - place)
''',
}


def study_root(start: Path) -> Path:
    """The nearest folder at or above `start` that holds a study."""
    for folder in (start.absolute(), *start.absolute().parents):
        if (folder / "Snakefile").is_file() and (folder / "config").is_dir():
            return folder
    raise StudyError(f"{start} is not in a study; make one with `smoothbench init DIR`")


def init(folder: Path) -> None:
    # An editable install has no template, but then the checkout is one.
    template = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parent.parent
    files = [
        file.relative_to(template)
        for part in map(template.joinpath, _STUDY.split())
        for file in (sorted(part.rglob("[!.]*")) if part.is_dir() else [part])
        if not file.is_dir() and "__pycache__" not in file.parts
    ]
    for file in files:
        if (folder / file).exists():
            raise StudyError(f"{folder / file} exists already; nothing was written")
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(template / file, folder / file)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(_GITIGNORE)
    print(f"Made a study. To run it: cd {shlex.quote(str(folder))} && snakemake --cores 2")


def new(kind: str, name: str) -> None:
    stem, dot, suffix = name.partition(".")
    suffix = {"": ".py", "r": ".R"}.get(suffix, dot + suffix)
    if not re.fullmatch(r"[A-Za-z]\w*", stem) or stem == "all":
        raise StudyError(f"{stem!r} will not do: use letters, digits and _, as in my_{kind}")
    if (kind, suffix) not in _STARTERS:
        raise StudyError(f"a {kind} cannot be a {suffix} file")
    root = study_root(Path.cwd())
    taken = plugins.find_methods(root) if kind == "method" else plugins.find(root / "functions")
    if stem in taken:
        raise StudyError(f"{taken[stem].relative_to(root)} exists already")
    file = root / f"{kind}s" / (stem + suffix)
    file.parent.mkdir(exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(_STARTERS[kind, suffix])
    shown = file.relative_to(root)
    print(f"Wrote {shown}. Edit it, then try it with: smoothbench check {shown}")
    if kind == "function":
        print(f"To use it, add {stem} to `functions` in the config.")
