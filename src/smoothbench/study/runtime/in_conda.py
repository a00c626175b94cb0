"""Run a step in a method's own environment, which gets our package and none of its neighbours."""

import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    del sys.path[0]
    if sys.version_info[:2] < (3, 10) or not importlib.util.find_spec("numpy"):
        sys.exit("smoothbench: a method's environment must list numpy, and python 3.10 or later")
    spec = importlib.util.spec_from_file_location(
        "smoothbench", Path(__file__).parents[2] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    importlib.import_module("smoothbench.study.runtime.steps").main()
