import pytest

from smoothbench.study.dependencies import Scanner


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import methods._a", {"_a.py"}),
        ("from methods import _a as a", {"_a.py"}),
        ("from . import _a", {"_a.py"}),
        (
            "def fit(x, y):\n    from methods._pkg.deep import z",
            {"__init__.py", "deep.py", "_a.py"},
        ),
        ("import importlib\nimportlib.import_module('methods._a')", {"_a.py"}),
        ("import at_root", {"at_root.py"}),
        ("open('data/motorcycle.csv')", {"motorcycle.csv"}),
        ("import typing\nif typing.TYPE_CHECKING:\n    import methods._a", set()),
        ("import csaps, json, no_such_module", set()),
    ],
)
def test_the_files_that_a_plugin_uses(study, source, expected):
    for name in ("methods/_a.py", "methods/csaps.py", "methods/_pkg/__init__.py", "at_root.py"):
        study.write(name, "raise SystemExit")
    study.write("methods/_pkg/deep.py", "from .._a import z")
    study.write("methods/m.py", source)
    found = Scanner(study.root).of(study.root / "methods/m.py")
    assert {file.name for file in found.files} == {"m.py", *expected}


@pytest.mark.parametrize(
    "source", ["from smoothbench import PSpline", "import smoothbench as sb\nsb.PSpline"]
)
def test_a_lazy_name_brings_its_own_kernels_and_packages(study, source):
    study.write("methods/m.py", source)
    found = Scanner(study.root).of(study.root / "methods/m.py")
    names = {file.name for file in found.files}
    assert "pspline.py" in names and "trend_filter.py" not in names
    assert {"numba", "llvmlite"} <= found.packages.keys() and "cvxpy" not in found.packages
