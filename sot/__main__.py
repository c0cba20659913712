"""The command line: `python -m sot`, or `sot`. Each command imports what it needs when it runs."""

from __future__ import annotations

import argparse
import importlib.metadata
import sys
from collections.abc import Sequence


def _version() -> str:
    try:
        return importlib.metadata.version("sot-jit")
    except importlib.metadata.PackageNotFoundError:
        return "(not installed)"


def _demo(options: argparse.Namespace) -> int:
    from sot import demo

    return demo.main(options.quick)


def _convert(options: argparse.Namespace) -> int:
    from sot.checkpoint import command

    return command.main(options.function, options.src, options.dst)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sot", description="A just-in-time compiler for ordinary NumPy code.")
    parser.add_argument("--version", action="version", version=f"sot {_version()}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    demo = commands.add_parser("demo", help="time a few programs, plain and traced")
    demo.add_argument("--quick", action="store_true", help="use small inputs")
    demo.set_defaults(command=_demo)

    convert = commands.add_parser("convert", help="stream a checkpoint through a function")
    convert.add_argument("function", metavar="SCRIPT.py:FUNCTION", help="maps a dict of arrays to a dict of arrays")
    convert.add_argument("src", metavar="SRC", help="a .safetensors or .npz file")
    convert.add_argument("dst", metavar="DST", help="the file to write, which may be SRC")
    convert.set_defaults(command=_convert)

    return parser


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    return options.command(options)


if __name__ == "__main__":
    sys.exit(main())
