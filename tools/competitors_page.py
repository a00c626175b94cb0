"""Run the studies behind docs/competitors.md, and rewrite its tables and its figure.

    python tools/competitors_page.py [--cores 8] [PART ...]

The parts are extended, extended_mgcv, dimatteo2001, smash and targets; by default all. Stored fits
are reused, so only what changed is run again. Needs R, mgcv and the extra `competitors`.
"""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from smoothbench.study.results import Results

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "competitors.md"


def run(config, targets, cores):
    folder = Path("results", Path(config).stem)
    files = [str(folder / target) for target in targets]
    options = ["--cores", cores, "--configfile", f"config/{config}.yaml"]
    subprocess.run([sys.executable, "-m", "snakemake", *files, *options], cwd=ROOT, check=True)
    return Results(ROOT / folder)


def markdown(frame, results):
    """A row for each method."""
    lines = [["Method", *frame], [":--", *["--:"] * frame.shape[1]]]
    for method, row in frame.iterrows():
        lines.append([results.config.label(method), *row.fillna("")])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def two_decimals(frame):
    return frame.map("{:.2f}".format, na_action="ignore")


def relative_errors(results):
    """Each scenario's settings, and the log of each method's MSE over the reference's."""
    whole = results.summary[results.summary["ok"] == results.summary["replicates"]]
    logs = np.log(whole.pivot(index="scenario", columns="method", values="mse"))
    logs = logs.sub(logs[results.config.reference], axis=0)
    return results.scenarios.set_index("scenario").loc[logs.index], logs


def milliseconds(results):
    """A column of median times at the largest n."""
    fits = results.fits[results.fits["n"] == results.fits["n"].max()].query("status == 'ok'")
    medians = 1000 * fits.groupby("method")["cpu_seconds"].median()
    return {"CPU ms": medians.map(lambda ms: f"{float(f'{ms:.2g}'):g}")}


def cost(results):
    minutes = results.fits["cpu_seconds"].sum() / 60
    failed = int(results.summary["failures"].sum())
    size = f"{len(results.scenarios)} scenarios and {results.config.replicates} replicates"
    return f"{size}. The fits took {minutes:.1f} CPU minutes, and {failed or 'none'} failed."


def extended(cores):
    results = run("extended", ["figures/range_weights.png"], cores)
    figure = results.folder / "figures" / "range_weights"
    shutil.copyfile(figure.with_suffix(".png"), PAGE.with_name("range_weights.png"))
    data = pd.read_csv(figure.with_suffix(".csv"))
    errors = data[data["factor"].isin(["all", "noise"])]
    cell = "{0.ratio:.2f} [{0.low:.2f}, {0.high:.2f}]"
    errors = errors.assign(text=errors.apply(cell.format, axis=1))
    times = data[data["n"] == data["n"].max()].set_index("method")
    answer = errors.pivot(index="method", columns="group", values="text")[errors["group"].unique()]
    answer[f"Time at n = {data['n'].max():.0f}"] = times["ratio"].map("{:.1f}".format)

    scenarios, logs = relative_errors(results)
    grid = scenarios["design"] == "grid"
    groups = {"Both designs": logs, "Grid": logs[grid]}
    for noise in results.config.noise:
        chosen = grid & (scenarios["noise"] == noise.name)
        groups[f"Grid: {results.config.label(noise.name)}"] = logs[chosen]
    means = pd.DataFrame({name: np.exp(part.mean(skipna=False)) for name, part in groups.items()})
    ranking = two_decimals(means.sort_values("Grid")).assign(**milliseconds(results))
    return {
        "range_weights": markdown(answer.sort_values("All scenarios"), results),
        "extended": f"{markdown(ranking, results)}\n\n{cost(results)}",
    }


def extended_mgcv(cores):
    results = run("extended_mgcv", ["summary.csv"], cores)
    scenarios, logs = relative_errors(results)
    means = np.exp(logs.groupby(scenarios["function"]).mean().T)
    means = means.rename(columns=results.config.label).assign(All=np.exp(logs.mean(skipna=False)))
    table = two_decimals(means.sort_values("All")).assign(**milliseconds(results))
    return {"extended_mgcv": f"{markdown(table, results)}\n\n{cost(results)}"}


def published(name, cores):
    results = run(f"published/{name}", ["tables/published.md"], cores)
    table = (results.folder / "tables" / "published.md").read_text(encoding="utf-8")
    return {name: f"{table}\n{cost(results)}"}


def targets(_cores):
    output = subprocess.check_output(
        [sys.executable, ROOT / "benchmarks/competitors.py"], text=True
    )
    return {"targets": output.strip()}


PARTS = {
    "extended": extended,
    "extended_mgcv": extended_mgcv,
    "dimatteo2001": lambda cores: published("dimatteo2001", cores),
    "smash": lambda cores: published("smash", cores),
    "targets": targets,
}


def rewrite(name, text):
    page = PAGE.read_text(encoding="utf-8")
    block = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.S)
    page, count = block.subn(lambda found: f"{found[1]}\n{text}\n\n{found[2]}", page)
    if count != 1:
        raise SystemExit(f"{PAGE.name} needs one block from <!-- {name} --> to <!-- end -->")
    PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--cores", default="all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"unknown part {', '.join(sorted(unknown))}; choose from {', '.join(PARTS)}")
    for part in arguments.parts or PARTS:
        for name, text in PARTS[part](arguments.cores).items():
            rewrite(name, text)
