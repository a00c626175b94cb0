import platform
import re
import runpy
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(
    ("version", "system", "machine", "libc", "message"),
    [
        ((3, 12), "linux", "aarch64", ("glibc", "2.28"), None),
        ((3, 13), "darwin", "arm64", ("", ""), None),
        ((3, 10), "linux", "x86_64", ("glibc", "2.36"), "make PYTHON="),
        ((3, 15), "linux", "x86_64", ("glibc", "2.36"), "make PYTHON="),
        ((3, 14), "linux", "x86_64", ("glibc", "2.36"), "needs a C compiler"),
        ((3, 12), "darwin", "x86_64", ("", ""), "Intel Macs"),
        ((3, 12), "linux", "x86_64", ("glibc", "2.17"), "glibc 2.28"),
        ((3, 12), "linux", "x86_64", ("", ""), "glibc 2.28"),
    ],
)
def test_a_python_that_cannot_work_is_told_why(version, system, machine, libc, message):
    obstacle = runpy.run_path(ROOT / "tools/check_python.py")["obstacle"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "version_info", version)
        patch.setattr(sys, "platform", system)
        patch.setattr(platform, "machine", lambda: machine)
        patch.setattr(platform, "libc_ver", lambda: libc)
        patch.setattr("shutil.which", lambda name: None)
        said = obstacle()
    assert said is None if message is None else message in said


def test_every_dependency_is_pinned():
    pinned = set(re.findall(r"(?m)^[\w-]+", (ROOT / "constraints.txt").read_text()))
    for group in PROJECT["dependencies"], *PROJECT["optional-dependencies"].values():
        assert {re.match(r"[\w-]+", each)[0].lower() for each in group} <= pinned


def test_the_light_install_has_the_declared_bounds():
    named = re.findall(r'"(\w+>=[\d.]+)"', (ROOT / "docs/install.md").read_text())
    assert len(named) == 3
    assert set(named) <= set(PROJECT["dependencies"])
