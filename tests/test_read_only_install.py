"""As in a container, or under a service account: only the index and the temporary folder can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image

from tests.conftest import require
from tests.media.clips import scene

ROOT = Path(__file__).parents[1]
JOB = """
import os
import vidx
from vidx.cli import main

assert vidx.__file__.startswith(os.environ["PYTHONPATH"])
assert not os.access(vidx.__path__[0], os.W_OK) and not os.access(os.environ["HOME"], os.W_OK)
main(["ingest", "footage", "--jobs", "1"], standalone_mode=False)
index = vidx.open()
index.label("labels.csv")
index.train(jobs=1)
print(index.search("boat").fetchall()[0][1], index.search(like="footage/d.jpg").fetchall()[0][1])
"""


def test_the_main_job_runs_with_nowhere_to_cache_compiled_code(tmp_path):
    # Root may write anywhere, except from a user namespace of its own.
    prefix = ["unshare", "-U"] if os.geteuid() == 0 else []
    require(subprocess.run(" ".join([*prefix, "true"]), shell=True).returncode == 0, "needs unshare -U, as root")
    site, home, work, temporary = (tmp_path / name for name in ("site", "home", "work", "tmp"))
    for name in ("vidx", "sql", "ingest"):
        shutil.copytree(ROOT / name, site / name, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in (home, work / "footage", temporary):
        folder.mkdir(parents=True)
    for seed, name in enumerate("abcd"):
        Image.fromarray(scene(seed)).save(work / "footage" / f"{name}.jpg")
    rows = (f"footage/{name}.jpg,boat,{int(name in 'ab')}\n" for name in "abcd")
    (work / "labels.csv").write_text("path,concept,label\n" + "".join(rows))
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "HOME": str(home), "TMPDIR": str(temporary)}
    subprocess.run(["chmod", "-R", "a-w", site, home], check=True)
    try:
        command = [*prefix, sys.executable, "-c", JOB]
        done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
    finally:
        subprocess.run(["chmod", "-R", "u+w", site, home], check=True)
    assert done.returncode == 0, done.stderr
    best, likest = done.stdout.split()
    assert (best in ("shot1_1", "shot2_1"), likest) == (True, "shot4_1")
    assert done.stderr.count("NUMBA_CACHE_DIR") == 1
    assert not list(tmp_path.rglob("*.nbi"))
