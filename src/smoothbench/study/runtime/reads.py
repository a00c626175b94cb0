"""What a job reads and runs, recorded while it works, as a compiler records its headers.

A record maps each name to a fingerprint: a file to its hash, a folder to the hash of its
listing, and a package (`python:numpy`, `R:mgcv`) to its version. What is absent has "". Results are
out of date exactly when a fingerprint differs.
"""

import contextlib
import hashlib
import importlib.metadata
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, wraps
from pathlib import Path
from typing import Any, NamedTuple

from smoothbench.study import PACKAGE

Reads = dict[str, str]

_INSTALLED = re.compile(r"(.*/(?:site|dist)-packages)/([^/]+)")
_SYSTEM = "/proc /sys /dev /etc /run/user /var/cache /lib /usr/lib /usr/lib64 /usr/share ~/.cache"
_STANDARD_LIBRARY = str(Path(os.__file__).parent)
_R_VERSIONS = 'write.table(installed.packages()[, c("Package", "Version")], quote = FALSE)'
# A file that changes during a call is taken for another program's output, unless it is code.
_CODE = (".py", ".R", ".r", ".sh", ".jl", ".m")
_TICK = 0.02  # seconds by which a file's time stamp may lag the clock


def fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        if path.is_dir():
            digest.update(repr(sorted(file.name for file in _listing(path))).encode())
        elif path.is_file():
            with path.open("rb") as file:
                while chunk := file.read(2**20):
                    digest.update(chunk)
        else:
            return ""
    except OSError:
        return ""
    return digest.hexdigest()


def _listing(folder: Path) -> list[Path]:
    return [file for file in folder.glob("[!.]*") if file.name != "__pycache__"]


class Disk:
    """Today's fingerprints, each taken once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._now = cache(self._take)

    def changed(self, reads: Mapping[str, str]) -> str | None:
        """The first name whose fingerprint is not the recorded one."""
        # A method's own environment cannot see the packages of ours, nor ours those of its.
        unseen = ("conda:", "python:", "R:") if RECORDER.in_conda else ("conda:",)
        checked = (name for name in reads if not name.startswith(unseen))
        with RECORDER.paused():
            return next((name for name in checked if self._now(name) != reads[name]), None)

    def _take(self, name: str) -> str:
        language, _, package = name.partition(":")
        if language == "R":
            return _r_versions(self._root).get(package, "")
        if language == "python":
            found = importlib.metadata.distributions(name=package)
            return next((distribution.version for distribution in found), "")
        return fingerprint(
            (PACKAGE.parent if name.startswith("smoothbench/") else self._root) / name
        )


@cache
def _r_versions(root: Path) -> dict[str, str]:
    if not shutil.which("Rscript"):
        return {}
    command = ["Rscript", "-e", _R_VERSIONS]
    listing = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout
    # Reversed, as R takes a package from the first library that has it.
    return dict(reversed(re.findall(r"(?m)^\S+ (\S+) (\S+)$", listing)))


@cache
def _providers(site: str) -> dict[str, list[Path]]:
    """The metadata of the distributions behind each top-level name of a site-packages folder.

    `importlib.metadata.packages_distributions` would cost each job a third of a second.
    """
    found: dict[str, list[Path]] = {}
    for record in Path(site).glob("*.dist-info/RECORD"):
        for top in set(re.findall(r"(?m)^[^/,.\n]+", record.read_text("utf-8"))):
            found.setdefault(top, []).append(record.parent)
    return found


class Read(NamedTuple):
    """A change to a record. With no fingerprint, the name is struck out."""

    name: str
    fingerprint: str | None


class Recorder:
    """Fills `reads` from Python's audit events. A forked child goes on from its parent's record.

    Files that the process makes for itself are no inputs, and are left out.
    """

    def __init__(self) -> None:
        self.reads: Reads = {}
        self.report: Callable[[Read], None] | None = None  # told of each change to `reads`
        self.in_conda = False  # then the list of the environment's packages stands for them all
        self._root, self._ignored = Path(), tuple[str, ...]()
        self._sites = set(sys.path)
        self._seen: set[str] = set()
        self._own: set[str] = set()
        self._doubtful: list[Path] = []
        self._listening = False
        self._began = self._call_began = time.time() - _TICK

    def start(self, root: Path, ignored: list[Path]) -> None:
        self._root = root
        places = [*map(Path, _SYSTEM.split()), Path(sys.prefix), Path(sys.base_prefix), *ignored]
        outside = [p for p in map(Path.expanduser, places) if not root.is_relative_to(p)]
        self._ignored = tuple(f"{place}/" for place in [*outside, _STANDARD_LIBRARY])
        for name in ("__init__.py", "study/plan.py"):  # which were imported before this could see
            self.note(PACKAGE / name)
        # A plain function, as Python looks up an attribute of the hook at each of many events.
        sys.addaudithook(lambda event, args: self._hear(event, args) if event in _EVENTS else None)
        # Python has no event for a look at whether a file exists.
        for owner, names in [(os.path, "exists isfile"), (Path, "exists is_file")]:
            for name in names.split():
                setattr(owner, name, self._noting_absence(getattr(owner, name)))
        self._listening = True

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        listening, self._listening = self._listening, False
        try:
            yield
        finally:
            self._listening = listening

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        """Forget afterwards what a child process reports during the block."""
        before = dict(self.reads)
        try:
            yield
        finally:
            self.reads = before

    def settle(self) -> None:
        """End a call, and strike out the files that another program wrote during it."""
        if self._doubtful:
            with self.paused():
                for path in self._doubtful:
                    is_new = _changed_at(path) > self._call_began
                    if is_new and path.suffix in _CODE and self._name(path) in self.reads:
                        self.apply(Read(self._name(path), "edited while it was in use"))
                    elif is_new or (self.reads.get(self._name(path)) and not path.exists()):
                        self.note_written(path)
            self._doubtful.clear()
        self._call_began = time.time() - _TICK

    def note(self, path: Path) -> None:
        """Record a file or a folder, wherever it is."""
        with self.paused():
            name = self._name(path)
            if name not in self.reads and str(path) not in self._own:
                self.apply(Read(name, fingerprint(path)))

    def note_inputs(self, names: Iterable[str]) -> None:
        """Record what a config item lists under `inputs`, and all that is in a folder there."""
        for path in map(self._root.joinpath, names):
            self.note(path)
            with self.paused():
                self.note_inputs(map(str, _listing(path)))

    def ignore(self, path: Path) -> None:
        self._own.add(str(path))

    def note_package(self, language: str, name: str, version: str) -> None:
        self.apply(Read(f"{'conda' if self.in_conda else language}:{name}", version))

    def apply(self, read: Read) -> None:
        if read.fingerprint is None:
            self.reads.pop(read.name, None)
        else:
            self.reads[read.name] = read.fingerprint
        if self.report:
            self.report(read)

    def note_written(self, path: Path) -> None:
        self._own.add(str(path))
        for name in self.reads.keys() & {self._name(path), self._name(path.parent)}:
            self.apply(Read(name, None))
        self._own.add(str(path.parent))

    def note_touched(self, path: Path) -> None:
        """Record a file that another program was given, unless that proves to write it."""
        if str(path) not in self._seen:
            self._note_opened(str(path))
            self._doubtful.append(path)

    def note_command(self, words: list[str], cwd: Path) -> None:
        """Record the programs and files that a command line names."""
        pieces: list[str] = []
        for word in words:
            pieces += [word, word.rpartition("=")[2]]
            with contextlib.suppress(ValueError):  # a word may itself be a shell's command line
                pieces += shlex.split(word) if len(word) < 4096 else []
        for piece in dict.fromkeys(pieces):
            with contextlib.suppress(OSError, ValueError):
                if (path := _absolute(cwd / piece)).is_file():
                    self.note_touched(path)
        for word in {words[0], *shlex.split(words[-1] if words[1:2] == ["-c"] else "")[:1]}:
            if (program := shutil.which(word)) and program not in (sys.executable, "/bin/sh"):
                self.note_program(_absolute(program))

    def note_program(self, path: Path) -> None:
        if _changed_at(path) < self._began:
            self.note(path)

    def _name(self, path: Path) -> str:
        if path.is_relative_to(PACKAGE):
            return str(path.relative_to(PACKAGE.parent))
        if path.is_relative_to(self._root):
            return re.sub("^(?=smoothbench/|[^/]*:)", "./", str(path.relative_to(self._root)))
        return str(path)

    def _noting_absence(self, exists: Callable[..., bool]) -> Callable[..., bool]:
        @wraps(exists)
        def noting(path: Any, **options: Any) -> bool:
            found = exists(path, **options)
            if not found:
                self._hear("absent", (path,))
            return found

        return noting

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._listening:
            # An event can carry a descriptor or None in place of a path.
            with self.paused(), contextlib.suppress(TypeError, ValueError, OSError):
                self._handle(event, arguments)

    def _handle(self, event: str, arguments: tuple[Any, ...]) -> None:
        first = arguments[0]
        if event == "open" and not arguments[2] & (os.O_CREAT | os.O_WRONLY):
            if not (path := _absolute(first)).is_dir():
                self._note_opened(str(path))
        elif event in ("open", "os.remove", "os.mkdir", "os.rename"):
            for path in map(_absolute, arguments[: 2 if event == "os.rename" else 1]):
                if "__pycache__" not in path.parts and not (event == "os.mkdir" and path.exists()):
                    self.note_written(path)
        elif event == "absent":
            if (path := _absolute(first)).is_relative_to(self._root) and not path.exists():
                self.note_touched(path)
        elif event == "import":  # has a file only for a compiled module
            self._note_opened(str(_absolute(arguments[1])))
        elif event in ("ctypes.dlopen", "sqlite3.connect"):
            self._note_opened(str(_absolute(first)))
        elif event in ("os.listdir", "os.scandir"):
            if _caller() not in ("importlib", "pkgutil", "shutil"):
                self._note_opened(str(_absolute(first or ".")))
        elif _caller() not in ("ctypes", "platform", "uuid"):  # which ask about the machine
            words = ["/bin/sh", "-c", first] if event == "os.system" else arguments[1]
            cwd = arguments[2] if event == "subprocess.Popen" else None
            self.note_command([os.fsdecode(word) for word in words], _absolute(cwd or "."))

    def _note_opened(self, file: str) -> None:
        if file in self._seen:
            return
        self._seen.add(file)
        path = Path(file)
        if sys.pycache_prefix and path.suffix == ".pyc" and path.is_relative_to(sys.pycache_prefix):
            # Bytecode that is kept apart says nothing by its own path of whose module it is.
            module = importlib.util.source_from_cache(file)
            if not _INSTALLED.match(module):
                _drop_if_older(path, [Path(module)])
            self._note_opened(module)
            return
        installed = None if path.is_relative_to(PACKAGE) else _INSTALLED.match(file)
        if installed:
            self._note_installed(path, *installed.groups())
        elif f"{file}/".startswith(self._ignored) and not path.is_relative_to(PACKAGE):
            pass
        elif path.suffix == ".pyc":
            source = Path(importlib.util.source_from_cache(file))
            _drop_if_older(path, [source])
            self.note(source)
        elif path.suffix == ".nbi":
            own = [self._root / n for n in self.reads if re.match(r"(?!smoothbench/).*\.py$", n)]
            if any(path.name.startswith(f"{source.stem}.") for source in own):
                _drop_if_older(path, own)
        elif path.suffix != ".nbc" and "__pycache__" not in path.parts:
            ours = path.is_relative_to(self._root)
            is_new = _changed_at(path) > (self._call_began if ours else self._began)
            if is_new and path.suffix not in _CODE:
                self._own.add(file)
            elif ours or path.exists():
                self.note(path)

    def _note_installed(self, path: Path, site: str, top: str) -> None:
        module = (path.name if top == "__pycache__" else top).partition(".")[0]
        if top.endswith("-info") or f"{site}:{module}" in self._seen:
            return
        for metadata in _providers(site).get(module, ()):
            self._seen.add(f"{site}:{module}")
            name = metadata.name.partition("-")[0]
            if site in self._sites:
                version = importlib.metadata.Distribution.at(metadata).version
                self.note_package("python", name, version)
            # No look-up by name finds one that a plugin put on the path, and one that was
            # installed from a folder or from git can change and keep its version.
            if site not in self._sites or (metadata / "direct_url.json").exists():
                self.note(metadata / "RECORD")
        if f"{site}:{module}" not in self._seen:  # put there by hand, so it has no version
            is_bytecode = path.suffix == ".pyc"
            self.note(Path(importlib.util.source_from_cache(path)) if is_bytecode else path)


_EVENTS = {
    *("open", "absent", "import", "ctypes.dlopen", "os.listdir", "os.scandir"),
    *("sqlite3.connect", "os.remove", "os.rename", "os.mkdir"),
    *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn"),
}
RECORDER = Recorder()  # one for the process, as an audit hook cannot be removed


def _absolute(path: Any) -> Path:
    return Path(os.path.normpath(Path.cwd() / os.fsdecode(path)))


def _changed_at(path: Path) -> float:
    """The inode's change time, which unlike the modification time shows every edit."""
    try:
        return path.stat().st_ctime
    except OSError:
        return 0.0


def _caller() -> str:
    """The package whose code set off the present event, by way of these helpers."""
    helpers = ("smoothbench", "os", "pathlib", "glob", "subprocess")
    frame: Any = sys._getframe()
    while (
        name := frame.f_globals.get("__name__", "").partition(".")[0]
    ) in helpers and frame.f_back:
        frame = frame.f_back
    return str(name)


def _drop_if_older(cached: Path, sources: list[Path]) -> None:
    """Python's bytecode misses a quick edit, and numba's cache an edit to a callee's file."""
    with contextlib.suppress(OSError):  # absent, or in a read-only install
        if cached.stat().st_mtime < max(map(_changed_at, sources)):
            cached.unlink()
