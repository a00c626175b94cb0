"""Write the Results section of README.md, and its figure, from the default study.

With --check, change nothing, and fail if they have drifted from what the study gives.
"""

import argparse
import io
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from smoothbench.reporting import catalog, text
from smoothbench.reporting.render import run_analysis

ROOT = Path(__file__).resolve().parent.parent
README, FIGURE = ROOT / "README.md", ROOT / "docs" / "ratios.png"
BLOCK = re.compile(
    r"(?<=<!-- results: `make readme` writes this -->\n).*(?=<!-- end of results -->)", re.DOTALL
)
NUMBER = re.compile(r"(\d+\.\d+|\d+(?=%))")
ANALYSES = ("headline", "tables/mse", "figures/ratios")


def run_study(scratch: Path) -> Path:
    """The default study's own draws and methods, less the work that cannot move these numbers.

    That is the other exhibits, the real data, the paths, and the solvers that confirm a fit.
    """
    config = yaml.safe_load((ROOT / "config" / "config.yaml").read_bytes())
    exhibits = {k: v for k, v in config["exhibits"].items() if k.startswith("fairness")}
    config |= {"name": "readme", "exhibits": exhibits, "applications": [], "path": False}
    for method in ("smoothing_spline", "trend_filter"):
        config["options"].setdefault(method, {})["solver"] = "native"
    file = scratch / "readme.yaml"
    file.write_text(yaml.safe_dump(config, sort_keys=False), encoding="utf-8")
    command = [sys.executable, "-m", "snakemake", "collect", "--cores", "all", "--configfile", file]
    subprocess.run(command, cwd=ROOT, check=True)
    folder = ROOT / "results" / "readme"
    for name in ANALYSES:
        if error := run_analysis(ROOT, folder, name):
            sys.exit(error)
    return folder


def section(folder: Path) -> str:
    headline, _, figure = (
        catalog.read_record(folder / catalog.analyses(ROOT)[name].record)["items"][0]
        for name in ANALYSES
    )
    table = (folder / "tables" / "mse.md").read_text(encoding="utf-8").strip()
    bullets = [
        textwrap.fill(
            text.markdown(finding),
            120,
            initial_indent="- ",
            subsequent_indent="  ",
            break_on_hyphens=False,
        )
        for finding in headline["findings"]
    ]
    caption = textwrap.fill(text.markdown(figure["caption"]), 120, break_on_hyphens=False)
    picture = (
        "![Each method's MSE over the P-spline's, by test function and scenario](docs/ratios.png)"
    )
    details = f"<details><summary>The errors themselves</summary>\n\n{table}\n\n</details>"
    return "\n" + "\n\n".join([picture, caption, "\n".join(bullets), details]) + "\n\n"


def plotted(folder: Path) -> pd.DataFrame:
    data = pd.read_csv(folder / "figures" / "ratios.csv")
    return data[["scenario", "method", "ratio", "low", "high"]]


def text_drift(printed: str, fresh: str) -> list[str]:
    """Words and counts must agree. Another CPU may move a rounded last digit by one."""
    old, new = (NUMBER.split(" ".join(block.split())) for block in (printed, fresh))
    for i, (a, b) in enumerate(zip(old, new, strict=False)):
        unit = 10.0 ** -min(len(number.partition(".")[2]) for number in (a, b))
        if abs(float(a) - float(b)) > 1.01 * unit if i % 2 else a != b:
            return [f"README.md has {a!r} where the study gives {b!r}"]
    return [] if len(old) == len(new) else ["README.md and the study differ in length"]


def figure_drift(drawn: pd.DataFrame, fresh: pd.DataFrame) -> list[str]:
    keys, values = ["scenario", "method"], ["ratio", "low", "high"]
    if drawn[keys].equals(fresh[keys]) and np.allclose(drawn[values], fresh[values], rtol=0.01):
        return []
    return ["docs/ratios.png shows other ratios than the study gives"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    with tempfile.TemporaryDirectory() as scratch:
        folder = run_study(Path(scratch))
    readme = README.read_text(encoding="utf-8")
    if check:
        # The picture carries the numbers that it shows, as pixels differ with fonts and versions.
        drawn = pd.read_csv(io.StringIO(Image.open(FIGURE).info["ratios"]))
        faults = text_drift(BLOCK.findall(readme)[0], section(folder))
        faults += figure_drift(drawn, plotted(folder))
        sys.exit("\n".join([*faults, "Run `make readme`."]) if faults else 0)
    README.write_text(BLOCK.sub(lambda _: section(folder), readme), encoding="utf-8")
    numbers = PngInfo()
    numbers.add_text("ratios", plotted(folder).to_csv(index=False, float_format="%.5g"), zip=True)
    picture = Image.open(folder / "figures" / "ratios.png").quantize(128)
    picture.save(FIGURE, pnginfo=numbers, optimize=True)


if __name__ == "__main__":
    main()
