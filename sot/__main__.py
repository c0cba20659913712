"""The command line: `python -m sot`, or `sot`. Each command imports what it needs when it runs."""

from __future__ import annotations

import argparse
import importlib.metadata
import sys
from collections.abc import Sequence
from pathlib import Path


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


def _run(options: argparse.Namespace) -> int:
    from sot.reports import script

    script.run(options.script, options.arguments, options.html)
    return 0


def _cache(options: argparse.Namespace) -> int:
    from sot.runtime import cache

    if options.action == "clear":
        print(f"removed: {cache.clear()}")
    info = cache.info()
    print(f"folder:  {info.folder}\nentries: {info.entries}")
    print(f"size:    {info.bytes / 2**20:.1f} MiB of at most {cache.MAX_BYTES / 2**20:.0f} MiB")
    if not info.usable:
        print("The cache is not used, as other users can write to that folder.")
    return int(options.action == "clear" and info.entries > 0)


def _existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text)


def _file_to_write(text: str) -> Path:
    if Path(text).is_dir() or not Path(text).parent.is_dir():
        raise argparse.ArgumentTypeError(f"cannot write a file at {text}")
    return Path(text)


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

    run = commands.add_parser(
        "run",
        help="run a script, then report on its traced functions",
        usage="%(prog)s SCRIPT.py [--html FILE] [ARGUMENT ...]",
        epilog="Other arguments go to the script, as does everything after `--`.",
        allow_abbrev=False,
    )
    run.add_argument("script", metavar="SCRIPT.py", type=_existing_file)
    run.add_argument("--html", metavar="FILE", type=_file_to_write, help="also write the report as a page")
    run.set_defaults(command=_run)

    cache = commands.add_parser("cache", help="show or empty the disk cache of machine code")
    cache.add_argument("action", choices=["info", "clear"])
    cache.set_defaults(command=_cache)

    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    ours = words.index("--") if words[:1] == ["run"] and "--" in words else len(words)
    parser = _parser()
    options, unknown = parser.parse_known_args(words[:ours])
    if unknown and options.command is not _run:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    options.arguments = unknown + words[ours + 1 :]
    return options.command(options)


if __name__ == "__main__":
    sys.exit(main())
