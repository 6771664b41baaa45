"""Search by words in a large index, beside FAISS: python -m benchmarks.neural.scale VOC_DIR WORK_DIR

Ten million shots take 19 GB of disk. FAISS runs only up to a million, where it needs 3 GB of memory.
"""

import argparse
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import vidx
from benchmarks.concepts.sets import unlabelled_copy
from benchmarks.neural.generate import embedded_index
from benchmarks.timing import clocked, print_head, print_row
from vidx.derive.texts import require_text_channel
from vidx.store.dense_files import dense_files
from vidx.store.snapshot import Snapshot

TEXTS = """a boat at sunset, a dog on a sofa, people dancing at a wedding, a red car, night, a chair, two horses,
    a person, a plate of spaghetti, an aeroplane taking off, a child with a bicycle, snow, a steam train, a kitchen,
    a volcano, a black and white photograph, ein Schaf auf der Wiese, a cat asleep, a crowded street, a surgeon"""
TOP, _MOST_FOR_FAISS = 100, 1_000_000


def texts(suffix=""):
    return [text.strip() + suffix for text in TEXTS.split(",")]


def median_ms(job, each):
    return 1000 * np.median([clocked(job, one)[0] for one in each])


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def ours(folder):
    """Seconds for the first search, milliseconds for each kind of later one, and the peak GB."""
    index = vidx.open(folder)

    def search(**options):
        return index.search(top=TOP, **options).fetchall()

    first_s, found = clocked(lambda: search(text="anything"))
    # A full stop makes a text new to the encoder, while the vectors that it needs are by then in the system's cache.
    cold, new, again = (median_ms(lambda text: search(text=text), texts(end)) for end in ("", ".", "."))
    filtered = median_ms(lambda text: search(text=text, collection="tenth"), texts())
    like = median_ms(lambda row: search(like=row[1]), found[:10])
    return [f"{first_s:.1f}", *(f"{ms:.0f}" for ms in (cold, new, again, filtered, like)), f"{peak_gb():.1f}"]


def teaching(folder):
    """Seconds for the overview, the first round and later ones, as a server does them; and the peak GB."""
    teacher = (index := vidx.open(folder)).teacher()
    overview_s, rounds = clocked(teacher.clusters)[0], []
    try:
        for _ in range(4):
            seconds, found = clocked(teacher.round, "boat")
            teacher.mark("boat", {shot_id: int(chance > 0.5) for shot_id, chance in found.suggestions.items()})
            rounds.append(seconds)
    finally:
        index.forget(concepts=["boat"])
    return [f"{value:.1f}" for value in (overview_s, rounds[0], np.median(rounds[1:]), peak_gb())]


def exact(folder):
    """Recall, also under the filter; and FAISS's milliseconds with vidx's text encoder before it, and alone."""
    import faiss

    index, snapshot = vidx.open(folder), Snapshot(folder)
    name, encoder = require_text_channel(snapshot.catalog.channels)
    files, directions = dense_files(snapshot, snapshot.catalog.channels[name]), encoder.directions(texts())
    flat, products = faiss.IndexFlatIP(directions.shape[1]), []
    for file in files:
        products.append((vectors := file.values(np.arange(file.rows))) @ directions.T)
        if snapshot.count("shots") <= _MOST_FOR_FAISS:
            flat.add(vectors)
    products, ends = np.concatenate(products), np.cumsum([file.rows for file in files])
    tenth = snapshot.table("SELECT video_id FROM videos WHERE collection = 'tenth' ORDER BY 1")[0].to_numpy()

    def recall(at, text, rows, **options):
        best = rows[np.argpartition(-products[rows, at], TOP)[:TOP]]
        places = zip(best, np.searchsorted(ends, best, "right"), strict=True)
        wanted = {files[file].shot_ids[row - ends[file]].as_py() for row, file in places}
        return (
            len(wanted & {row[1] for row in index.search(text=text, top=TOP, all_shots=True, **options).fetchall()})
            / TOP
        )

    inside = np.concatenate([file.rows_of(tenth) + end - file.rows for file, end in zip(files, ends, strict=True)])
    found = [
        np.mean([recall(at, text, rows, **options) for at, text in enumerate(texts())])
        for rows, options in [(np.arange(len(products)), {}), (inside, {"collection": "tenth"})]
    ]
    if not flat.ntotal:
        return [*found, "", ""]
    with_text = median_ms(lambda text: flat.search(encoder.directions([text]), TOP), texts("."))
    return [*found, f"{with_text:.0f}", f"{median_ms(lambda one: flat.search(one[None], TOP), directions):.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--shots", type=int, nargs="+", default=[1_000_000, 10_000_000])
    arguments = parser.parse_args()
    folders = {shots: (arguments.work / f"embedded-{shots}").resolve() for shots in arguments.shots}
    for shots, folder in folders.items():
        if not folder.exists():
            real = unlabelled_copy(arguments.photographs, "neural", arguments.work, "neural").folder
            embedded_index(folder.with_suffix(".new"), real, shots)
            folder.with_suffix(".new").rename(folder)
    for job, columns in [
        (
            ours,
            [
                "First search, s",
                "New words, ms",
                "With the files cached",
                "The same again",
                "In a tenth",
                "`like`",
                "Peak GB",
            ],
        ),
        (exact, ["Recall", "In a tenth", "FAISS with the text, ms", "FAISS alone"]),
        (teaching, ["Overview, s", "First round", "Later rounds", "Peak GB"]),
    ]:
        print_head("Shots", *columns)
        for shots, folder in folders.items():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:  # so that each has a peak of its own
                print_row(f"{shots:,}", *process.submit(job, folder).result())


if __name__ == "__main__":
    main()
