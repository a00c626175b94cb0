"""What the engine costs: a large study of trivial methods, through Snakemake.

Run it as `python benchmarks/harness.py [--fits 1000000] [--n 500]`.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

from smoothbench.commands.init import init

METHODS = {"raw": "y", "halved": "0.5 * y"}
FUNCTIONS = ["blocks", "bumps", "doppler", "heavisine", "sine"]
SNR = [3, 7]


def run(study: Path, target: str, cores: int) -> tuple[float, float]:
    """The CPU seconds of a run with all its jobs, and the MB of the largest process so far."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "snakemake", target, "--cores", str(cores), "--quiet", "all"]
    subprocess.run(command, cwd=study, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, after.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=1_000_000)
    parser.add_argument("--n", type=int, default=500)
    parser.add_argument("--cores", type=int, default=2)
    args = parser.parse_args()
    replicates = args.fits // (len(METHODS) * len(FUNCTIONS) * len(SNR))
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch)
        init(study)
        shutil.rmtree(study / "methods")
        (study / "methods").mkdir()
        for name, result in METHODS.items():
            (study / f"methods/{name}.py").write_text(f"def fit(x, y):\n    return {result}\n")
        config = {"name": "large", "replicates": replicates, "sample_sizes": [args.n]}
        config |= {"functions": FUNCTIONS, "snr": SNR}
        (study / "config/config.yaml").write_text(yaml.safe_dump(config))

        fitting, fitting_memory = run(study, "collect", args.cores)
        rendering, memory = run(study, "all", args.cores)
        fits = pd.read_csv(study / "results/large/summary.csv")["ok"].sum()
        stored = sum(file.stat().st_size for file in study.rglob("*.npz"))
    print(f"{fits:,} fits ok at n = {args.n}, with {stored / 1e9:.1f} GB of draws and curves")
    for stage, seconds, megabytes in [
        ("to the tidy files", fitting, fitting_memory),
        ("with the report", fitting + rendering, memory),
    ]:
        cost = f"{seconds:.0f} CPU s, {1000 * seconds / fits:.3f} ms a fit"
        print(f"{stage}: {cost}, largest process {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
