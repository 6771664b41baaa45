"""Timing whole processes, and printing Markdown tables."""

import resource
import subprocess
import sys
import time
from typing import NamedTuple

VIDX = [sys.executable, "-m", "vidx"]


class Timing(NamedTuple):
    wall_s: float
    cpu_s: float
    output: str


def timed(commands, **options):
    """Run commands one after another. The options are those of `subprocess.run`."""
    before, start, output = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), ""
    for command in commands:
        done = subprocess.run(
            list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, **options
        )
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        output += done.stdout
    wall_s, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return Timing(wall_s, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output)


def clocked(function, *arguments):
    """Wall seconds of a call within this process, and its result."""
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def print_head(*columns):
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells):
    print(f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in cells)} |", flush=True)
