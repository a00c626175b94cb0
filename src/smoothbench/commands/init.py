"""`smoothbench init`: copy the study to a folder of one's own. It overwrites no file."""

import shlex
import shutil
from pathlib import Path

from smoothbench.study import PACKAGE, StudyError, plugins

_STUDY = [
    "Snakefile",
    "analysis",
    "config",
    "data",
    "profiles",
    "results/README.md",
    *plugins.VERBS,
]
_GITIGNORE = ".snakemake/\n__pycache__/\n/results/*\n!/results/README.md\n"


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
        for part in map(template.joinpath, _STUDY)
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
