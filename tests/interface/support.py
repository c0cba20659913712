"""Runs Python in a child process, as a user would."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import sot

ROOT = Path(sot.__file__).parent.parent


def python(*args, cwd=None, stdin="", **variables):
    env = os.environ | {"PYTHONPATH": str(ROOT), "COLUMNS": "120"} | variables
    command = [sys.executable, *map(str, args)]
    return subprocess.run(command, cwd=cwd, env=env, input=stdin, capture_output=True, text=True, timeout=120)


def write_script(folder, source):
    path = folder / "script.py"
    path.write_text("import numpy as np\nimport sot\n" + textwrap.dedent(source))
    return path


def output_of(folder, source, **options):
    done = python(write_script(folder, source), cwd=folder, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout
