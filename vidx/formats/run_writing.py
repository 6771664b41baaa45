"""Writing rankings as runs that every scorer reads in the order given."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from vidx.formats.runs import AD_HOC, DETECTED, FEATURES, SEARCH_DEPTH, XML_TASKS

Rankings = Mapping[str, Sequence[tuple[str, float]]]
"""For each topic, its shot ids and scores, best first, with ties in descending order of id."""


def text_run(rankings: Rankings, name: str, *, detected: bool) -> str:
    unused = DETECTED if detected else "0"
    return "".join(
        f"{topic} {unused} {shot_id} {rank} {score!r} {name}\n"
        for topic, ranking in rankings.items()
        for rank, (shot_id, score) in enumerate(_distinct_in_32_bits(ranking), 1)
    )


def _distinct_in_32_bits(ranking: Sequence[tuple[str, float]]) -> Iterator[tuple[str, float]]:
    """trec_eval before version 10 rounds scores to 32 bits. Lower those that it would tie, by the least step."""
    previous, written = None, np.inf
    for shot_id, score in ranking:
        if score != previous:
            above = np.float32(written)
            written = score if np.float32(score) < above else float(np.nextafter(above, np.float32(-np.inf)))
        previous = score
        yield shot_id, written


def xml_run(rankings: Rankings, name: str, depth: int, *, detected: bool) -> str:
    """An ad-hoc search submission at that task's depth, and otherwise a feature one. Topics are short numbers."""
    from lxml import etree  # A text run does not need it.

    tag = AD_HOC if depth == SEARCH_DEPTH else FEATURES
    task = XML_TASKS[tag]
    root = etree.Element(tag)
    about = {"trType": "A", "priority": "1", "desc": "Ranked by vidx" + (f" ({DETECTED})" if detected else "")}
    about |= {"class": "F", "pid": name} if tag == AD_HOC else {"sysId": name}
    run = etree.SubElement(root, task.run, about)
    for topic, ranking in rankings.items():
        timing = {"elapsedTime": "0"} if tag == AD_HOC else {}
        result = etree.SubElement(run, task.topic, {task.number: topic} | timing)
        for place, (shot_id, _) in enumerate(ranking, 1):
            etree.SubElement(result, "item", seqNum=str(place), shotId=shot_id)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{etree.tostring(root, encoding="unicode", pretty_print=True)}'
