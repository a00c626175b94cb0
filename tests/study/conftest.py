"""A small study in a temporary folder, run through real Snakemake."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import textwrap
from collections import Counter
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import yaml

from smoothbench.commands.init import init

# Each fit of a method that calls `count` leaves a line in calls.log.
COUNTER = """
def count(name):
    with open("calls.log", "a") as log:
        log.write(name + "\\n")
"""
SMALL = {"name": "t", "replicates": 4, "functions": ["sine"], "sample_sizes": [32], "snr": [3]}


@cache
def fork_server():
    """A process that has imported forked.py."""
    server = multiprocessing.get_context("forkserver")
    server.set_forkserver_preload(["pytest", "forked", "smoothbench.study.workflow"])
    with mock.patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parent)):
        forkserver.ensure_running()
    return server


class Study:
    def __init__(self, root):
        self.root, self.results = root, root / "results" / "t"
        self.env = dict(os.environ)
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # stale bytecode is one of the hazards
        init(root)
        shutil.rmtree(root / "methods")
        for file in root.glob("analysis/**/[!_]*.py"):  # which take longer than all else
            file.unlink()
        self.write("methods/_count.py", COUNTER)
        self.settings = dict(SMALL)
        self.configure()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(textwrap.dedent(text).lstrip())

    def edit(self, name, old, new):
        """Replace text and keep the file's times, as a quick edit or a restored backup may."""
        file = self.root / name
        before, text = file.stat(), file.read_text()
        assert old in text
        file.write_text(text.replace(old, new))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def method(self, name, result="0.5 * y", top="", arguments=""):
        """A method that counts its calls and returns the expression `result`."""
        self.write(
            f"methods/{name}.py",
            f"import numpy as np\nfrom methods._count import count\n{textwrap.dedent(top)}\n"
            f"def fit(x, y, {arguments}):\n    count({name!r})\n    return {result}\n",
        )

    def configure(self, **settings):
        self.settings |= settings
        self.write("config/config.yaml", yaml.safe_dump(self.settings))

    def start(self, *arguments, **popen):
        """Snakemake in a new Python, up to the tidy files."""
        command = [sys.executable, "-m", "snakemake", "collect", "--cores", "2", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.root, env=self.env, **pipes | popen)

    def _forked(self, module, arguments, cwd):
        log = self.root.with_name("console.txt")
        call = module, list(map(str, arguments)), cwd, self.env, log
        process = fork_server().Process(
            target=exec, args=("import forked; forked.run(*call)", {"call": call})
        )
        process.start()
        process.join(400)
        process.kill()
        return process.exitcode, log.read_text()

    def run(self, *arguments, target="collect", cores=2, cwd=None, succeeds=True):
        arguments = [*target.split(), "--cores", cores, *arguments]
        code, output = self._forked("snakemake.cli", arguments, cwd or self.root)
        assert (code == 0) == succeeds, output
        return output

    def calls(self):
        """The fits made since this was last asked, by method."""
        log = self.root / "calls.log"
        names = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return dict(Counter(names))

    def fits_made(self, *arguments, **options):
        self.calls()
        self.run(*arguments, **options)
        return self.calls()

    def analyses(self, **files):
        for name, text in files.items():
            self.write(f"analysis/{name}.py", text)

    def table(self, name):
        return pd.read_csv(self.results / f"{name}.csv")

    def numbers(self):
        """Every tidy file as text, without the timings."""
        frames = {file.name: pd.read_csv(file, dtype=str) for file in self.results.glob("*.csv")}
        assert len(frames) == 10
        return {k: v.filter(regex="^(?!.*_seconds)").to_csv() for k, v in frames.items()}

    def cli(self, *arguments):
        return self._forked("smoothbench.commands.main", arguments, self.root)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "my study")
