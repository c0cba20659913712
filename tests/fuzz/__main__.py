"""`python -m tests.fuzz` checks generated programs, and prints each that fails, shrunk."""

import argparse
import collections
import dataclasses
import gc
import os
import re
import signal
import sys
import tempfile
import time

from tests.fuzz.checking import check, check_apart
from tests.fuzz.programs import generate
from tests.fuzz.shrinking import shrink

_WARM_UP = 2  # Cases that run in this process, so that the children start with sot loaded.


def _report(seed, case, verdict, seconds):
    if seconds:
        case = shrink(case, lambda smaller: check_apart(smaller).fault == verdict.fault, seconds)
        verdict = verdict._replace(detail=check_apart(case).detail)
    settings = f"expand={case.expand}, lowered={case.lowers_thresholds}, outer lanes={case.has_outer_lanes}"
    print(f"\nseed {seed}: {verdict.fault} ({settings})")
    print(verdict.detail, case.source, sep="\n")
    used = set(re.findall(r"\w+", case.source.partition("\n")[2]))
    for call in case.calls:
        dtypes, layouts = ({name: x[name] for name in x if name in used} for x in (call.dtypes, call.layouts))
        print(dataclasses.replace(call, dtypes=dtypes, layouts=layouts), flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("--seed", type=int, default=int(time.time()) * 1000, help="the first; by default a fresh one")
    parser.add_argument("--count", type=int, default=20_000, help="how many programs")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop early after this long")
    parser.add_argument("--shrink", type=float, default=30, help="the seconds to spend on each failure")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    for seed in range(_WARM_UP):
        check(generate(seed))
    gc.freeze()  # Or each child would copy the whole heap when it collects.
    checked = failed = unbroken = whole = 0
    reached = collections.Counter()
    interrupts = []
    signal.signal(signal.SIGINT, lambda *_: interrupts.append(True))
    while checked < options.count and time.monotonic() < deadline and not interrupts:
        case = generate(options.seed + checked)
        verdict = check_apart(case)
        if verdict.fault:
            failed += 1
            _report(options.seed + checked, case, verdict, options.shrink)
        elif "graph_break" not in case.source:
            unbroken, whole = unbroken + 1, whole + verdict.is_whole
        checked += 1
        reached.update(verdict.reached)
    print(f"{checked} programs from seed {options.seed}: {failed} failed")
    print(f"{whole} captured whole, of {unbroken} that passed and have no planted break")
    print("programs that reached", ", ".join(f"{name}: {count}" for name, count in reached.most_common()))
    return bool(failed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["SOT_CACHE_DIR"]:
        sys.exit(main())
