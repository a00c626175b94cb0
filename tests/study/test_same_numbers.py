"""The numbers do not depend on cores, batches, order, interruptions or a second run."""

import contextlib
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

# Random in every way that a plugin can be, with a band and a path so that all sums are filled.
STOCHASTIC = """
import random, time
import numpy as np
from methods._count import count
from smoothbench import Fit

class Model:
    def __init__(self, rng, pause):
        self.rng, self.pause, self.offset = rng, pause, rng.normal() / 100

    def fit(self, y):
        count("stochastic")
        time.sleep(self.pause)
        jitter = self.rng.normal(size=len(y)) + np.random.normal() + random.random()
        jitter += self.rng.spawn(1)[0].normal()
        return Fit(0.9 * y + jitter / 100 + self.offset, df=3.0, se=np.abs(jitter))

    def path(self, y):
        return [Fit(share * y, df=share * len(y)) for share in (0.1, 0.5, 1.0)]

def prepare(x, rng, pause=0):
    return Model(rng, pause)
"""


@pytest.fixture
def busy(study):
    study.write("methods/stochastic.py", STOCHASTIC)
    study.configure(replicates=30, noise=["gaussian", "outliers"], design=["grid", "uniform"])
    return study


def wait_for(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline and (process is None or process.poll() is None)
        time.sleep(0.002)


def test_cores_batches_and_order_change_nothing(busy):
    busy.run(cores=1)
    expected, fits = busy.numbers(), busy.table("fits")
    for settings in ({"batch_size": 4, "job_size": 45}, {"batch_size": 13, "job_size": None}):
        shutil.rmtree(busy.results)
        busy.configure(**settings)
        busy.run(cores=8)
        assert busy.numbers() == expected

    shutil.rmtree(busy.results)
    busy.configure(noise=["ar1", "outliers"], design="uniform", replicates=5)
    busy.run()
    same = "noise == 'outliers' and design == 'uniform' and replicate <= 5"
    assert list(busy.table("fits").query(same).mse) == list(fits.query(same).mse)
    assert fits.mse.is_unique


def test_a_killed_run_is_finished_by_the_next(busy):
    busy.configure(options={"stochastic": {"pause": 0.01}})
    busy.run()
    expected = busy.numbers()
    shutil.rmtree(busy.results)
    moments = [
        (".work/plan", os.killpg),
        ("curves/*/*/1-*", os.kill),  # Snakemake alone, which leaves its jobs running
        ("curves/*/*/22-*", os.killpg),
        (".work/staging", os.killpg),
    ]
    for pattern, kill in moments:
        process = busy.start(start_new_session=True, stdout=subprocess.DEVNULL)
        wait_for(lambda pattern=pattern: any(busy.results.glob(pattern)))
        with contextlib.suppress(ProcessLookupError):
            kill(process.pid, signal.SIGKILL)
        process.wait()
    assert sum(busy.fits_made().values()) == 0
    assert busy.numbers() == expected


def test_a_hanging_fit_dies_with_its_job(study):
    study.method(
        "hangs", "open('pid', 'w').write(str(os.getpid())) and time.sleep(300)", "import os, time"
    )
    process = study.start(start_new_session=True, stdout=subprocess.DEVNULL)
    pid_file = study.root / "pid"
    wait_for(lambda: pid_file.exists() and pid_file.read_text(), process)
    worker = psutil.Process(int(pid_file.read_text()))
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    with contextlib.suppress(psutil.NoSuchProcess):
        wait_for(lambda: worker.status() == "zombie")


def test_a_second_run_is_refused_while_the_first_writes(study):
    gate = "import os, time\ndef wait():\n    while not os.path.exists('go'): time.sleep(0.01)"
    study.method("gated", "wait() or y", gate)
    first = study.start()
    try:
        wait_for((study.root / "calls.log").exists, first)
        assert "another run is writing" in study.run("--config", "seed=1", succeeds=False)
        assert "another run is writing" in study.run(succeeds=False)
        assert "Fits to make: 4" in study.run("--dry-run")
    finally:
        (study.root / "go").touch()
        output = first.communicate()[0]
    assert first.returncode == 0, output
    assert study.calls() == {"gated": 4} and len(study.table("fits")) == 4
