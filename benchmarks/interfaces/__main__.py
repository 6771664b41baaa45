"""Every feature through every interface: python -m benchmarks.interfaces SHARED_DIR VIDEOS_DIR WORK_DIR [INPUT...]

Prints wall seconds. A command is a whole process. A quick call or request is timed twice: "first (again)".
"""

import argparse
import json
import logging
import os
import random
import shutil
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import vidx
from benchmarks.interfaces.inputs import INPUTS, footage
from benchmarks.interfaces.steps import Step, building, querying, using
from benchmarks.timing import VIDX, clocked, print_head, print_row, timed
from tests.stills import write_labels

POSITIVES = 10


@contextmanager
def served(index):
    """Yields a function that sends the index's own server a request."""

    def send(route, body=None):
        content = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{url}api/{route}", content, {"Content-Type": "application/json"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            response.read()

    command = [*VIDX, "serve", "--port", "0", "--index", index.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            yield send
        finally:
            server.terminate()


def print_steps(steps, index, send=None):
    def cell(action, once):
        first, *again = (clocked(action)[0] for _ in range(1 if once else 2))
        return f"{first:.2f}" + "".join(f" ({each:.2f})" for each in again)

    for name, command, call, request, once in steps:
        print_row(
            name,
            f"{timed([[*VIDX, *command, '--index', index.folder]]).wall_s:.2f}" if command else "",
            cell(call, once) if call else "",
            cell(partial(send, *request), once) if request else "",
        )


def write_inputs(index, concepts, scratch):
    """Labels on random shots, which are the hardest to separate, and the other files that the steps read."""
    shots = [shot for (shot,) in index.sql("SELECT shot_id FROM shots WHERE NOT blank ORDER BY ALL").fetchall()]
    draw, names = random.Random(0), [f"c{number}" for number in range(concepts)]
    rows = [(shot, name, 1) for name in names for shot in draw.sample(shots, min(POSITIVES, len(shots) // 3))]
    write_labels(scratch / "labels.csv", rows, ("shot_id", "concept", "label"))
    write_labels(scratch / "catalogue.csv", [("news.mp4", "News")], ("file", "title"))
    (scratch / "topics.txt").write_text("".join(f"{number} {name}\n" for number, name in enumerate(names, 1)))
    return shots


def time_input(name, shared, folder, scratch):
    index, concepts, labels = vidx.open(scratch / "index"), INPUTS[name][1], scratch / "labels.csv"
    print_head(name, "Command", "Python", "Web")
    print_steps([Step("first ingest", ["ingest", folder])], index)
    shots = write_inputs(index, concepts, scratch)
    shot, picture = shots[len(shots) // 2], min((shared / "data/scenes/images").iterdir())
    with served(index) as send:
        print_steps(building(index, folder, labels), index, send)
        print_steps(using(index, labels, shot, picture, scratch), index, send)
    print_steps(querying(index, shot, scratch / "catalogue.csv"), index)
    # Each of these runs on what the one before it left, so the command and the call take turns.
    clip = shared / "data/footage/bigbuckbunny.mp4"
    by_command = [Step("add a clip", ["ingest", clip]), Step("forget it", ["forget", clip, "--yes"])]
    by_call = [
        Step("add a clip", call=lambda: index.ingest(clip), once=True),
        Step("forget it", call=lambda: index.forget(clip), once=True),
    ]
    print_steps(by_command + by_call, index)
    print(f"\n{len(shots)} shots, {concepts} concepts.")


def time_cold(folder, scratch):
    """A first run after installing: nothing compiled, and no library's files in memory."""
    print_head("clip", "Cold", "Warm")
    times, environment = {}, os.environ | {"NUMBA_CACHE_DIR": str(scratch / "numba")}
    for path in Path(sys.prefix).rglob("*"):
        if path.is_file():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    for profile in ("default", "civr07"):
        for run in ("cold", "warm"):
            index = vidx.open(scratch / f"{profile}-{run}")
            for command in (["ingest", folder, "--profile", profile], ["label", scratch / "labels.csv"], ["train"]):
                if command[0] == "label":
                    write_inputs(index, 2, scratch)
                wall_s = timed([[*VIDX, *command, "--index", index.folder]], env=environment).wall_s
                times.setdefault(f"{command[0]}, `{profile}`", []).append(f"{wall_s:.2f}")
        shutil.rmtree(scratch / "numba", ignore_errors=True)
    for name, cells in times.items():
        print_row(name, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("shared", "videos", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help=", ".join([*INPUTS, "cold"]))
    arguments = parser.parse_args()
    logging.getLogger("vidx").setLevel(logging.ERROR)
    for name in arguments.inputs or [*INPUTS, "cold"]:
        folder = footage("clip" if name == "cold" else name, arguments.shared, arguments.videos, arguments.work)
        shutil.rmtree(scratch := arguments.work / f"interfaces-{name}", ignore_errors=True)
        scratch.mkdir()
        if name == "cold":
            time_cold(folder, scratch)
        else:
            time_input(name, arguments.shared, folder, scratch)


if __name__ == "__main__":
    main()
