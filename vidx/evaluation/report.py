"""One self-contained web page about an evaluation. It has no script and loads nothing."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lxml.etree import _Element as Element
from lxml.etree import tostring
from PIL import Image

from vidx.evaluation import log
from vidx.evaluation.charts import bar, curves, legend, table, tag
from vidx.evaluation.indexed import IndexedShots
from vidx.evaluation.inputs import Inputs
from vidx.evaluation.measures import INFERRED, Measure
from vidx.evaluation.results import Results
from vidx.evaluation.scoring import Scorer
from vidx.files import new_file
from vidx.text import path_text

_TOP_SHOTS = 10
_RUNS_WITH_KEYFRAMES = 5
_THUMBNAIL = (200, 150)
_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def write_report(path: Path, inputs: Inputs, scorer: Scorer, results: Results, shots: IndexedShots | None) -> None:
    # The charts are of one measure: the first that is a kind of AP, or else the first.
    measure = next((m for m in results.measures if m.name.lower().endswith("ap")), results.measures[0])
    title = f"{measure.name} at depth {results.depth}, against {path_text(inputs.path.name)}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_CONTENT_SECURITY_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Path(__file__).with_suffix(".css").read_text(encoding="utf-8")),
    )
    body = tag(
        "body",
        tag("h1", title),
        *_summary(results, measure),
        *_p_value_table(results, measure),
        *_bars(inputs, results, measure),
        *_topics(inputs, scorer, results, measure, shots),
    )
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    with new_file(path, overwrite=True) as draft:
        draft.write_text(f"<!DOCTYPE html>\n{page}\n", encoding="utf-8")
    log.info("Wrote %s.", path)


def _summary(results: Results, charted: Measure) -> Iterator[Element]:
    others = [measure for measure in results.measures if measure != charted and measure.recall_tenths is None]
    intervals = {} if charted.is_count else results.intervals(charted)
    rows: list[list[Element | str]] = [
        [
            legend(run, name),
            str(len(results.topics[run])),
            _overall(results, run, charted),
            "{:.4f} to {:.4f}".format(*intervals[run]) if run in intervals else "",
            *(_overall(results, run, measure) for measure in others),
        ]
        for run, name in enumerate(results.names)
    ]
    yield tag("p", "Means over topics. The interval is a bootstrap over topics.")
    yield table(["Run", "Topics", charted.name, "95% interval", *(measure.name for measure in others)], rows)


def _overall(results: Results, run: int, measure: Measure) -> str:
    return f"{results.overall(run, measure):.{0 if measure.is_count else 4}f}"


def _p_value_table(results: Results, measure: Measure) -> Iterator[Element]:
    if len(results.names) < 2:
        return
    rows: list[list[Element | str]] = []
    for run, name in enumerate(results.names[1:], 1):
        p_values = results.p_values(measure, run)
        cells = [
            f"{p_values[other]:.4f}" if other < run and other in p_values else ""
            for other in range(len(results.names) - 1)
        ]
        rows.append([legend(run, name), *cells])
    yield tag("h2", "Do the runs differ?")
    yield tag("p", "Two-sided p-values of a paired randomisation test, not corrected for the number of pairs.")
    yield table(["", *results.names[:-1]], rows)


def _bars(inputs: Inputs, results: Results, measure: Measure) -> Iterator[Element]:
    values = [
        dict(zip(topics, results.by_topic(run, measure), strict=True)) for run, topics in enumerate(results.topics)
    ]
    full = max(1.0, *(value for own in values for value in own.values()))
    rows: list[list[Element | str]] = [
        [
            tag("a", _title(inputs, topic), href=f"#topic-{at}"),
            tag(
                "div",
                *(bar(run, results.names[run], own[topic], full) for run, own in enumerate(values) if topic in own),
            ),
        ]
        for at, topic in _counted_topics(inputs, results)
    ]
    yield tag("h2", "By topic")
    yield table(["Topic", measure.name], rows)


def _topics(
    inputs: Inputs, scorer: Scorer, results: Results, measure: Measure, shots: IndexedShots | None
) -> Iterator[Element]:
    inferred = measure.macro == INFERRED
    arguments = f"('runs', 'judgments', {results.depth:d})"
    points: dict[str, dict[int, list[tuple[float, float]]]] = defaultdict(dict)
    for run, topic, curve in scorer.rows(f"""
        SELECT run, topic, list((recall, precision) ORDER BY rank)
        FROM {"inferred_" if inferred else ""}precision_recall{arguments} GROUP BY ALL ORDER BY run
    """):
        points[topic][run] = curve
    strips = _keyframe_strips(scorer, results, shots, arguments) if shots else {}
    yield tag("h2", "Inferred precision and recall" if inferred else "Precision and recall")
    if strips and len(results.names) > _RUNS_WITH_KEYFRAMES:
        yield tag("p", f"Keyframes are shown for the first {_RUNS_WITH_KEYFRAMES} runs.")
    yield tag("p", *(piece for run, name in enumerate(results.names) for piece in (legend(run, name), " ")))
    sections = [
        tag(
            "section",
            tag("h3", _title(inputs, topic)),
            curves(points[topic], results.names, f"Precision against recall for {topic}"),
            tag("div", *strips.get(topic, [])),
            id=f"topic-{at}",
        )
        for at, topic in _counted_topics(inputs, results)
    ]
    yield tag("div", *sections, class_="topics")


def _keyframe_strips(scorer: Scorer, results: Results, shots: IndexedShots, arguments: str) -> dict[str, list[Element]]:
    tops = scorer.rows(f"""
        SELECT run, topic, list_zip(shots, grades)[:{_TOP_SHOTS}] FROM judged_rankings{arguments}
        WHERE run < {_RUNS_WITH_KEYFRAMES} AND listed > 0 ORDER BY run
    """)
    jpegs = shots.keyframes(list({shot_id for _, _, top in tops for shot_id, _ in top}))
    pictures = {shot_id: _thumbnail(jpeg) for shot_id, jpeg in jpegs.items()}
    strips: dict[str, list[Element]] = defaultdict(list)
    for run, topic, top in tops:
        if len(results.names) > 1:
            strips[topic].append(legend(run, results.names[run]))
        figures = (_figure(rank, shot_id, grade, pictures.get(shot_id)) for rank, (shot_id, grade) in enumerate(top, 1))
        strips[topic].append(tag("div", *figures, class_="shots"))
    return strips


def _figure(rank: int, shot_id: str, grade: int | None, picture: str | None) -> Element:
    mark, verdict = ("?", "unjudged") if grade is None or grade < 0 else ("✓", "right") if grade else ("✗", "wrong")
    image = tag("img", src=picture, alt=f"Keyframe of {shot_id}") if picture else tag("p", "Not in the index")
    return tag("figure", image, tag("figcaption", tag("b", f"{rank}. {mark} {verdict}"), f" {shot_id}"), class_=verdict)


def _thumbnail(jpeg: bytes) -> str:
    with Image.open(io.BytesIO(jpeg)) as image:
        image.thumbnail(_THUMBNAIL)
        image.save(small := io.BytesIO(), "JPEG", quality=75)
    return f"data:image/jpeg;base64,{base64.b64encode(small.getvalue()).decode()}"


def _counted_topics(inputs: Inputs, results: Results) -> list[tuple[int, str]]:
    counted = set().union(*results.topics)
    return [(at, topic) for at, topic in enumerate(inputs.topics.names) if topic in counted]


def _title(inputs: Inputs, topic: str) -> str:
    title = inputs.topics.titles.get(topic, topic)
    return f"{topic} {title}" if topic.isdigit() and title != topic else topic
