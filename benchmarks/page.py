"""The tables of docs/benchmarks.md. The benchmarks print them, and with --write put them there."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"
WRITE_HELP = "also replace the tables in docs/benchmarks.md"


def table(header, rows):
    """In Markdown."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def figures(value, digits=3):
    """To so many significant digits, without an exponent."""
    return f"{float(f'{value:.{digits}g}'):,.10g}"


def machine(*packages):
    """A sentence that names the processor and the versions in use."""
    cpuinfo = Path("/proc/cpuinfo")
    about = cpuinfo.read_text() if cpuinfo.exists() else ""
    model = re.search(r"model name\s*: (.*)", about)
    processor = model[1].strip() if model else platform.machine()
    if model:
        processor += " with AVX-512" if "avx512f" in about else " without AVX-512"
    versions = ", ".join(f"{name} {version(name)}" for name in ("numba", *packages))
    python = f"Python {platform.python_version()}"
    return f"Measured on {os.cpu_count()} cores, {processor}; {python}, {versions}."


def publish(name, text, write):
    """Print `text`. With `write`, also put it between the page's two comments with this name."""
    print(f"{text}\n", flush=True)
    if write:
        mark = f"<!-- {name} -->"
        before, _, after = PAGE.read_text().split(mark)
        PAGE.write_text(f"{before}{mark}\n\n{text}\n\n{mark}{after}")
