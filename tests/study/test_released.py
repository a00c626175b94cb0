"""What commit 02209a0 wrote opens whole, and what its docs described runs as it did."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from smoothbench.study import StudyError
from smoothbench.study.results import Results

RELEASED = Path(__file__).with_name("released")
FORMAT_1 = RELEASED / "format1"


def frames(results):
    """Each CSV file of the old folder, as `results` gives it."""
    for file in sorted(FORMAT_1.rglob("*.csv")):
        part = results if file.parent == FORMAT_1 else results.exhibits[file.parent.name]
        yield file, getattr(part, file.stem)


def test_a_folder_of_format_1_opens_whole():
    results = Results(FORMAT_1)
    found = list(frames(results))
    assert len(found) == 16
    for file, frame in found:
        stored = pd.read_csv(file)
        pd.testing.assert_frame_equal(frame[stored.columns], stored, check_dtype=False)
    assert results.config.label("mine") == "Mine" and results.config.noise[4].options == {
        "rho": 0.8
    }
    assert set(results.scenarios.level) == {"snr"} and len(results.application_curve("river")) == 12
    assert results.description("methods", results.config.methods[0]).startswith("A kernel smoother")
    with pytest.raises(StudyError, match="holds no curves"):
        results.curves(results.scenarios.scenario[0], "mine")


def test_its_plugins_config_and_analyses_give_the_same_numbers(study):
    shutil.copytree(RELEASED, study.root, dirs_exist_ok=True)
    shutil.copytree(FORMAT_1, study.results)  # as when an old study is upgraded in place
    study.run("--config", "redraw=false", target="all")
    assert all(
        (study.results / f).exists() for f in ("figures/df_cloud.pdf", "tables/worst_case.tex")
    )
    for (file, new), (_, old) in zip(
        frames(Results(study.results)), frames(Results(FORMAT_1)), strict=True
    ):
        columns = [name for name in old if not name.startswith("cpu_")]
        new = new[new.measure != "confirm_seconds"] if file.stem == "notes" else new
        pd.testing.assert_frame_equal(
            new[columns].reset_index(drop=True), old[columns], rtol=1e-9, obj=file.name
        )
        if file.stem == "examples":  # the draws are the same to the last bit, where libm is
            pd.testing.assert_frame_equal(new[["x", "y"]], old[["x", "y"]], rtol=1e-15, atol=1e-15)
