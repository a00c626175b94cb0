"""What `Study.run` and `Study.cli` run in a process that has already imported Snakemake."""

import os
import sys
from importlib import import_module


def run(module, arguments, cwd, env, log):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.dont_write_bytecode = False
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv[1:] = arguments
    import_module(module).main()


run(*globals()["call"])
