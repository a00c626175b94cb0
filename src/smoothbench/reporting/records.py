"""What one analysis gave. The documents are assembled from these records alone."""

from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel

from smoothbench.study.runtime.store import replacing


class Page(BaseModel):
    """A figure's page as saved under figures/."""

    name: str
    width_mm: float
    notes: str
    preview: str  # a smaller PNG, in base 64


class Item(BaseModel):
    """A table or a figure, and what its analysis has to say of it."""

    name: str  # as in tables/mse
    title: str
    caption: str = ""
    findings: list[str] = []
    html: str = ""
    pages: list[Page] = []

    @property
    def kind(self) -> str:
        """`tables`, `figures`, or `findings` for an analysis that gives only sentences."""
        return self.name.partition("/")[0]

    @property
    def stem(self) -> str:
        return self.name.partition("/")[2]


class Record(BaseModel):
    order: float | None = None
    error: str = ""
    items: list[Item] = []
    files: dict[str, str] = {}  # SHA-256 by path


def write(path: Path, content: bytes) -> str:
    """Write aside, then move in, so that no file is seen half written. Returns its SHA-256."""
    with replacing(path) as file:
        file.write(content)
    return sha256(content).hexdigest()


def remove(folder: Path, files: dict[str, str]) -> None:
    """Remove files that an analysis wrote. One that was edited since is its user's, and stays."""
    for name, digest in files.items():
        path = folder / name
        if path.is_file() and sha256(path.read_bytes()).hexdigest() == digest:
            path.unlink(missing_ok=True)
