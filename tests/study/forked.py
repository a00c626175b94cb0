"""Start-up is half the cost of a small run, so the tests fork most runs from one start-up."""

import gc
import os
import sys
from importlib import import_module

from snakemake import cli

from smoothbench.study.config.schema import Config, WrittenConfig

cli.get_argument_parser()  # which finds Snakemake's plugins
for model in Config, WrittenConfig:
    model.model_rebuild()
gc.freeze()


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
