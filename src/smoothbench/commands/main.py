"""The `smoothbench` command. Each subcommand imports what it needs only when it runs."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from smoothbench.study import StudyError


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="smoothbench", description="Smooth your own data, or compare 1-D smoothers."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def add(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose)

    smooth = add("smooth", "smooth one column of a CSV or TSV file against another")
    if "smooth" in argv:
        from smoothbench.commands.smooth import configure

        configure(smooth)

    init = add("init", "copy the study into a new folder")
    init.add_argument("folder", type=Path)

    new = add("new", "start a plugin in this study")
    new.add_argument("kind", choices=["method", "function", "design", "noise", "measure"])
    new.add_argument("name", help="the file's stem; end it with .R for a method in R")

    check = add("check", "try a plugin of any kind against its contract")
    check.add_argument("file", type=Path)
    check.add_argument("--options", default="{}", help='as in "{degree: 3}"')
    check.add_argument("--timeout", type=float, default=60, help="seconds per fit (default: 60)")

    replay = add("replay", "run one fit of a study again in the foreground, with today's code")
    replay.add_argument("method")
    replay.add_argument("scenario", help="as in the scenario column of fits.csv, or an application")
    replay.add_argument("replicate", type=int, nargs="?", default=1)
    replay.add_argument("--results", type=Path, help="the results folder whose config to use")
    replay.add_argument("--exhibit", help="the exhibit that the fit belongs to")
    replay.add_argument("--pdb", action="store_true", help="open the debugger at an exception")
    return parser


def _run(args: argparse.Namespace) -> None:
    if args.command == "smooth":
        from smoothbench.commands.smooth import run

        run(args)
    elif args.command == "init":
        from smoothbench.commands.init import init

        init(args.folder)
    elif args.command == "new":
        from smoothbench.commands.new import new

        new(args.kind, args.name)
    elif args.command == "check":
        from smoothbench.commands.check import check

        check(args.file, args.options, args.timeout)
    else:
        from smoothbench.commands.replay import replay

        replay(args.method, args.scenario, args.replicate, args.results, args.exhibit, args.pdb)


def main(argv: Sequence[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    parser = _parser(argv)
    args = parser.parse_args(argv)
    if args.version:
        from importlib.metadata import version

        print(f"smoothbench {version('smoothbench')}")
    elif args.command is None:
        parser.error("choose a command: smooth, init, new, check or replay")
    else:
        # Elsewhere than in `smooth`, a plain ValueError is a bug, and its traceback is wanted.
        expected = (ValueError, ArithmeticError) if args.command == "smooth" else (StudyError,)
        try:
            _run(args)
        except BrokenPipeError:  # as in `| head`; Python would complain again when it flushes
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except (OSError, *expected) as error:
            sys.exit(f"smoothbench: {error}")
        except KeyboardInterrupt:
            sys.exit(130)
