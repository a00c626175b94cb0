"""Find the plugin files of a study, and import one by its path."""

import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from smoothbench.study import StudyError

# Each folder of plugins, with what its files define. A method needs only one of its three.
VERBS = {
    "methods": ("fit", "path", "prepare"),
    "functions": ("f",),
    "designs": ("draw",),
    "noises": ("draw",),
    "measures": ("measure",),
}


def find(folder: Path, suffixes: tuple[str, ...] = (".py",)) -> dict[str, Path]:
    """The plugins directly in `folder`, by name. Files that start with `_` are helpers."""
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!_.]*")):
        if path.suffix in suffixes and path.is_file():
            if path.stem in found:
                raise StudyError(f"{found[path.stem]} and {path} have the same name; rename one")
            found[path.stem] = path
    return found


def available(root: Path, folder: str, optional: bool = True) -> dict[str, Path]:
    """The plugins of one kind. A file in the folder itself hides its namesake in optional/."""
    suffixes = (".py", ".R", ".r") if folder == "methods" else (".py",)
    hidden = find(root / folder / "optional", suffixes) if optional else {}
    return hidden | find(root / folder, suffixes)


def load(root: Path, path: Path) -> ModuleType:
    """Import `path`, a file in the study `root`, under its dotted name, as in `methods.pspline`."""
    root, path = root.absolute(), path.absolute()
    # Last on the path, and never methods/ itself: methods/csaps.py must find the real csaps.
    if str(root) not in sys.path:
        sys.path.append(str(root))
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    # numba's cache looks the module up by name.
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # From source, as bytecode can outlive a quick edit.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        raise StudyError(
            f"{path.relative_to(root)} cannot be imported: {describe(error, root)}"
        ) from error
    return module


def describe(error: BaseException, root: Path) -> str:
    """An exception in one line, with the last line of the study's own files that led to it."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    text = str(error)
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
        text = error.msg
    text = " ".join(f"{type(error).__name__}: {text}".split())[:500]
    for file, line in reversed(places):
        if Path(file).is_relative_to(root.absolute()):
            relative = Path(file).relative_to(root.absolute())
            if relative.parts[0] in (*VERBS, "analysis"):
                return f"{text} ({relative}, line {line})"
    return text
