"""Real studies of cheap methods, run once through Snakemake and rendered."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from smoothbench.commands.init import init
from smoothbench.reporting import catalog
from smoothbench.reporting.render import render

AWKWARD = "a_b 50% & <i> #1 {c} $5$ ~^\\"


def toy(name, label=None, **options):
    return {"name": name, "plugin": "toy", "options": options, "label": label}


# On Doppler more terms are better: "rich" must beat the claimant, and "poor" lose to it.
CROWDED = {
    "replicates": 40,
    "functions": ["doppler"],
    "sample_sizes": [64, 128],
    "snr": [5],
    "design": ["grid", "gapped"],
    "claim": "claimant",
    "reference": "poor",
    "methods": [
        toy("claimant", terms=12),
        toy("twin", AWKWARD, terms=12),
        toy("poor", terms=4),
        toy("rich", "Müller's λ", terms=20),
        toy("flaky", terms=32, fails=0.2),
        toy("broken", "_Always fails", fails=1),
        toy("picky", "Translation-invariant wavelet shrinkage", terms=24, even_only=True),
        toy("a_very_long_file_name_without_any_label", terms=6),
        toy("brackets", "[mgcv] adaptive", terms=7),
        toy("eight", terms=8),
        toy("nine", terms=9),
        "bare",
    ],
    "applications": [
        {"name": "motorcycle", "file": "data/motorcycle.csv", "x": "times", "y": "accel"}
    ],
}


@pytest.fixture(scope="session")
def collect(tmp_path_factory):
    """Run a config up to its tidy files, and return the study's root and results folder."""

    def run(files=(), **settings):
        root = tmp_path_factory.mktemp("study") / "my study"
        init(root)
        shutil.copytree(Path(__file__).parent / "methods", root / "methods", dirs_exist_ok=True)
        for name, text in dict(files).items():
            (root / name).write_text(text)
        config = yaml.safe_dump({"name": "t", **settings}, sort_keys=False)
        (root / "config" / "config.yaml").write_text(config)
        command = [sys.executable, "-m", "snakemake", "collect", "--cores", "1"]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True)
        assert (root / "results" / "t" / "fits.csv").exists(), done.stderr
        return root, root / "results" / "t"

    return run


@pytest.fixture(scope="session")
def crowded(collect):
    """Twelve methods with awkward labels, failures and gaps."""
    return collect(**CROWDED)


@pytest.fixture
def rendered(tmp_path):
    """Render a copy of a study with only some analyses, or with changes to its config."""

    def run(study, only=None, files=(), **changes):
        root = shutil.copytree(study[0], tmp_path / str(len(list(tmp_path.iterdir()))))
        folder = root / "results" / "t"
        config = json.loads((folder / "config.json").read_bytes()) | changes
        if only is not None:
            found = catalog.analyses(root).values()
            config["skip_analyses"] = [a.name for a in found if not {a.name, a.stem} & set(only)]
        (folder / "config.json").write_text(json.dumps(config))
        for name, text in dict(files).items():
            (root / "analysis" / name).write_text(text)
        render(root, folder)
        return folder

    return run


@pytest.fixture(scope="session")
def listed_study(collect):
    """Scenarios that are no cross, other measures, an option grid, and a method told sigma."""
    told = """
\"\"\"A cosine series that keeps the coefficients above the noise.\"\"\"
import numpy as np
def fit(x, y, sigma):
    basis = np.linalg.qr(np.cos(np.pi * np.outer(x, np.arange(20))))[0]
    found = basis.T @ y
    return basis @ np.where(np.abs(found) > 2 * sigma, found, 0)
"""
    files = {
        "methods/told.py": told,
        "functions/rate.py": "def f(x):\n    return 3 + x**2\n",
        "measures/closeness.py": '"""Closeness."""\nHIGHER_IS_BETTER = True\n'
        "def measure(truth, fitted):\n    return 1 / (1 + abs(truth - fitted).mean())\n",
    }
    return collect(
        files,
        replicates=20,
        scenarios=[
            {"function": "sine", "n": [40, 80, 160], "sigma": 0.3, "design": "uniform"},
            {"function": "rate", "domain": [-2, 2], "n": 60, "snr": 4, "design": "endpoints"},
            {"function": "rate", "domain": [0, 5], "n": 90, "noise": "poisson", "design": "grid"},
        ],
        methods=[{"plugin": "toy", "grid": {"terms": [10, 14]}}, "bare", "told"],
        measures=["all", "mae", "simultaneous_coverage"],
        claim="toy-terms10",
        reference="bare",
    )
