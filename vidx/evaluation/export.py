"""An index's rankings as a run file."""

import gzip
import re
from collections.abc import Sequence
from pathlib import Path

from vidx.database import Connection
from vidx.errors import FileError, UsageError
from vidx.evaluation import log
from vidx.evaluation.indexed import IndexedShots, collections, master_shots, require_trained
from vidx.evaluation.matching import some
from vidx.evaluation.measures import check_depth
from vidx.formats.run_writing import text_run, xml_run
from vidx.formats.runs import FEATURE_DEPTH, SEARCH_DEPTH
from vidx.formats.topics import Topic, read_topics, topic_key
from vidx.paths import PathLike, user_path
from vidx.rows import rows_of
from vidx.text import spellings

_FIELD = re.compile(r'[^\s#"<][^\s"]*')


def write_run(
    connection: Connection,
    out: Path,
    *,
    concepts: Sequence[str] = (),
    collection: str | None = None,
    depth: int | None = None,
    topics: PathLike | None = None,
    name: str = "vidx",
    xml: bool = False,
) -> None:
    """Write these concepts' best shots, or every concept's. Master shots go by NIST's ids."""
    check_depth(depth)
    depth = depth or FEATURE_DEPTH
    if not (_FIELD.fullmatch(name) and name.isprintable()):
        raise UsageError(f"A run cannot be named {name!r}. Use one word, such as my_run.")
    trained = require_trained(connection)
    chosen = spellings(concepts, trained, "No concept {} is trained.") or trained
    spelt = _spell(chosen, xml) if topics is None else _number(chosen, user_path(topics), xml, every=bool(concepts))
    shots = _shots(connection, collection)
    rankings: dict[str, list[tuple[str, float]]] = {topic: [] for topic in spelt.values()}
    for concept, shot_id, score in rows_of(shots.rankings(list(spelt), depth))[1]:
        rankings[spelt[concept]].append((shot_id, score))
    if not shots.master:
        log.info("These are detected shots: score the run against a labels file, not against NIST's judgments.")
    if xml and depth not in (SEARCH_DEPTH, FEATURE_DEPTH):
        log.info("No TRECVID task has depth %d, so score this run with --depth %d.", depth, depth)
    detected = not shots.master
    text = xml_run(rankings, name, depth, detected=detected) if xml else text_run(rankings, name, detected=detected)
    out.write_bytes(gzip.compress(text.encode(), mtime=0) if out.suffix.lower() == ".gz" else text.encode())


def _spell(concepts: list[str], xml: bool) -> dict[str, str]:
    """Each concept's topic, where no list gives it a number."""
    spelt: dict[str, str] = {}
    for concept in concepts:
        topic = "_".join(concept.split())
        usable = re.fullmatch(r"[0-9]{1,9}", topic) if xml else _FIELD.fullmatch(topic)
        if not usable or topic in spelt.values():
            raise UsageError(f'This run needs a number for {concept!r}. Give --topics, with lines like "7 {concept}".')
        spelt[concept] = Topic(int(topic), concept).short_number if xml else topic
    return spelt


def _number(concepts: list[str], path: Path, xml: bool, *, every: bool) -> dict[str, str]:
    listed = read_topics(path)
    aliases = {
        alias: topic for topic in listed for alias in (topic.short_number, topic.long_number, topic_key(topic.name))
    }
    found = {concept: aliases[topic_key(concept)] for concept in concepts if topic_key(concept) in aliases}
    if unlisted := [concept for concept in concepts if concept not in found]:
        if every or not found:
            raise FileError(path, f"gives no number for {some(unlisted)}. Add a line with the number and the name.")
        log.warning("Left out, because %s gives them no number: %s.", path, some(unlisted, 20))
    if len(set(found.values())) < len(found):
        raise FileError(path, "gives two trained concepts one number. Name the concepts to export.")
    ordered = sorted(found.items(), key=lambda pair: pair[1])
    return {concept: topic.short_number if xml else topic.long_number for concept, topic in ordered}


def _shots(connection: Connection, collection: str | None) -> IndexedShots:
    counts = collections(connection, collection)
    if not any(masters for masters, _ in counts.values()):
        return IndexedShots(connection, master=False, collection=collection)
    if len(counts) > 1:
        raise UsageError(f"A run of master shots is of one collection. Give --collection: {', '.join(counts)}.")
    ((name, (_, detected)),) = counts.items()
    return master_shots(connection, name, detected)
