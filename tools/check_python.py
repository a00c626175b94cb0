"""Say in one line if the pinned packages cannot be installed for this Python.

`make` runs this first, so it keeps to syntax that any Python can read.
"""

import os.path
import platform
import shutil
import sys
import sysconfig

ANOTHER = "install Python 3.11, 3.12 or 3.13 and name it, as in: make PYTHON=python3.12"


def obstacle():
    version = sys.version_info[:2]
    this = platform.python_implementation() + " " + platform.python_version()
    if not this.startswith("CPython") or not (3, 11) <= version <= (3, 14):
        return this + " will not do; " + ANOTHER
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "a free-threaded Python will not do; " + ANOTHER
    if sys.platform == "darwin" and platform.machine() != "arm64":
        return "numba is not built for Intel Macs; on Apple silicon, use an arm64 Python"
    if sys.platform == "linux":
        library, release = platform.libc_ver()
        if library != "glibc" or [int(part) for part in release.split(".")[:2]] < [2, 28]:
            return "the pinned packages need glibc 2.28 or later; use a container that has it"
    if version == (3, 14) and not can_compile():
        return this + " needs a C compiler and Python's headers to build immutables; or " + ANOTHER
    try:
        import ensurepip  # noqa: F401
    except ImportError:
        return this + " cannot make a venv; on Debian or Ubuntu: sudo apt install python3-venv"
    return None


def can_compile():
    headers = os.path.join(sysconfig.get_path("include"), "Python.h")  # noqa: PTH118
    return shutil.which("cc") and os.path.exists(headers)  # noqa: PTH110


if __name__ == "__main__":
    problem = obstacle()
    sys.exit(problem and "smoothbench: " + problem)
