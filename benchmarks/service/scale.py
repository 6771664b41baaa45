"""How queries, small changes, scoring and search by example grow with the index.

    python -m benchmarks.service.scale
    python -m benchmarks.service.scale --only growth --profile default    # 12 GB of features at a million shots

Queries run on open connections, in turn with a bare DuckDB query that must give the same rows. Its Parquet files are
sorted beforehand, and hold only the columns that it needs. Commands are timed as whole processes.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import duckdb
import psutil

import vidx
from benchmarks.service.generate import CONCEPTS, described_index, scored_index
from tests.media.clips import edit, write_video
from vidx.cli.output import print_rows

# A quarter of the default profile's bytes a shot, with one channel of each way to store them densely.
LIGHT = '[channels.colour]\n[channels.gradients]\nkind = "fisher"\ngaussians = 64\ndimensions = 32\n'

A, B = CONCEPTS[7], CONCEPTS[12]
_BARE = """
    SELECT row_number() OVER (ORDER BY score DESC, shot_id DESC) AS rank, shot_id, path, start_s, end_s, score
    FROM ({scored} ORDER BY score DESC, shot_id DESC LIMIT 2000)
    JOIN read_parquet($shots) USING (shot_id) JOIN read_parquet($videos) USING (video_id) ORDER BY rank
"""
_BARE_SCORES = "(SELECT shot_id, score FROM read_parquet($scores) WHERE concept = '{}')"
QUERIES = {
    "top_shots": (f"FROM top_shots('{A}', 2000)", f"FROM {_BARE_SCORES.format(A)}"),
    "two concepts": (
        f"""WITH together AS (
            SELECT shot_id, a.score * b.score AS score
            FROM concept_scores('{A}') AS a JOIN concept_scores('{B}') AS b USING (shot_id)
        ) FROM rank_shots('together', 2000)""",
        f"""SELECT shot_id, a.score * b.score AS score
        FROM {_BARE_SCORES.format(A)} AS a JOIN {_BARE_SCORES.format(B)} AS b USING (shot_id)""",
    ),
}


def queries(folder: Path, shots: int, repeats: int, clock: Callable[[], float]) -> Iterator[tuple]:
    """Rows of shots, layout, query, vidx's ms, bare ms, their ratio, and the ratio to the bare one-concept query."""
    for layout in ("trained", "grown"):
        scored_index(folder / layout, shots, grown=layout == "grown")
        index, bare = vidx.open(folder / layout), duckdb.connect()
        ours = index.connect()
        files = {name: str(folder / f"{name}.parquet") for name in ("scores", "shots", "videos")}
        ours.sql("FROM fused_scores ORDER BY concept, score DESC").to_parquet(files["scores"])
        ours.sql("SELECT shot_id, video_id, start_s, end_s FROM shots ORDER BY video_id").to_parquet(files["shots"])
        ours.sql("SELECT video_id, path FROM videos ORDER BY video_id").to_parquet(files["videos"])
        plain_ms = None
        for name, (query, scored) in QUERIES.items():
            reference = _BARE.format(scored=scored)
            for key, path in files.items():
                reference = reference.replace(f"${key}", f"'{path}'")
            assert ours.sql(query).fetchall() == bare.sql(reference).fetchall()
            runs = [(_ms(ours, query, clock), _ms(bare, reference, clock)) for _ in range(repeats)]
            ours_ms, bare_ms = (statistics.median(times) for times in zip(*runs, strict=True))
            plain_ms = plain_ms or bare_ms
            yield shots, layout, name, ours_ms, bare_ms, ours_ms / bare_ms, ours_ms / plain_ms
        opening = [_ms(source, "SELECT 1", clock) for _ in range(repeats) for source in (index, _Fresh())]
        yield shots, layout, "opening", statistics.median(opening[::2]), statistics.median(opening[1::2]), None, None
        shutil.rmtree(folder / layout)


def growth(folder: Path, shots: int, profile: str | None, repeats: int) -> dict[str, tuple]:
    """For each job: wall seconds, CPU seconds, and the peak GB of all its processes."""
    (light := folder / "light.toml").write_text(LIGHT)
    described_index(index := folder / "index", shots, profile or light)
    found = {"train and score": _command("train", "--index", index)}
    found["search by example"] = _command("search", "--like", "shot1_1", "--index", index)
    videos, labels = [], []
    for seed in range(repeats):
        videos.append(
            _command("ingest", write_video(folder / f"{seed}.mp4", edit([25] * 3, seed=seed)), "--index", index)
        )
        (folder / "label.csv").write_text(f"path,time_s,concept\n{seed}.mp4,0.5,{A}\n")
        labels.append(_command("label", folder / "label.csv", "--index", index))
    calls = []
    for _ in range(3 * repeats):  # without the start of a process, which is the same at any size
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        vidx.open(index).label(folder / "label.csv")
        calls.append((time.perf_counter() - wall_s, time.process_time() - cpu_s, None))
    return found | {"add a video": min(videos), "add a label": min(labels), "add a label, in Python": min(calls)}


class _Fresh:
    def sql(self, query: str) -> duckdb.DuckDBPyRelation:
        return duckdb.connect().sql(query)


def _ms(source, query: str, clock: Callable[[], float]) -> float:
    began = clock()
    source.sql(query).to_arrow_table()
    return 1000 * (clock() - began)


def _command(*arguments: object) -> tuple[float, float, float]:
    began, peak, cpu = time.perf_counter(), 0, {}
    command = [sys.executable, "-m", "vidx", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output, psutil.Popen(command, stdout=output, stderr=output) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(0.05)
        output.seek(0)
        assert process.returncode == 0, output.read()
    return time.perf_counter() - began, sum(cpu.values()), peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shots", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--only", choices=["queries", "growth"])
    parser.add_argument("--profile", help="for the growth part; by default colour and a small Fisher vector")
    parser.add_argument("--repeats", type=int, default=3, help="of each command; a query is run five times as often")
    parser.add_argument("--cpu", action="store_true", help="time queries in CPU seconds, on a busy machine")
    parser.add_argument("--scratch", type=Path, help="where to build the indexes")
    options = parser.parse_args()
    clock, timed, grown = time.process_time if options.cpu else time.perf_counter, [], {}
    for shots in options.shots:
        with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
            if options.only != "growth":
                timed += queries(Path(folder), shots, 5 * options.repeats, clock)
            if options.only != "queries":
                grown[shots] = growth(Path(folder), shots, options.profile, options.repeats)
    if timed:
        print_rows(["shots", "layout", "query", "vidx_ms", "bare_ms", "ratio", "to_bare_top_k"], timed, "table")
    if grown:
        least = grown[min(grown)]
        rows = [(job, n, *jobs[job], jobs[job][0] / least[job][0]) for job in least for n, jobs in grown.items()]
        print_rows(["job", "shots", "wall_s", "cpu_s", "peak_gb", "wall_to_smallest"], rows, "table")


if __name__ == "__main__":
    main()
