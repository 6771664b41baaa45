"""`vidx eval`: from files to a table of scores."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa

from vidx import database
from vidx.errors import UsageError
from vidx.evaluation import log
from vidx.evaluation.inputs import Inputs, OpenIndex, read_inputs, shots_to_show
from vidx.evaluation.matching import run_error, some
from vidx.evaluation.measures import Measure, check_depth, choose_measures, diagnostics
from vidx.evaluation.results import Results
from vidx.evaluation.scoring import Scorer, Values
from vidx.formats.columns import distinct
from vidx.formats.runs import FEATURE_DEPTH, SEARCH_DEPTH
from vidx.paths import PathLike, user_path


def evaluate(
    judgments: Path,
    runs: Sequence[Path] = (),
    *,
    index: OpenIndex | None = None,
    collection: str | None = None,
    depth: int | None = None,
    measures: str | Sequence[str] = (),
    per_topic: bool = False,
    skip_missing: bool = False,
    topics: PathLike | None = None,
    report: PathLike | None = None,
) -> pa.Table:
    """Score run files, or without any the index's own rankings, against qrels or a labels file.

    Returns `run, measure, depth, topic, value`, with topic `all` for the mean. Several runs add `ci_low, ci_high`
    (95%) and `p_value` (against the first run). `report` is an HTML page to write.
    """
    check_depth(depth)
    if report is not None and Path(report).suffix.lower() not in (".html", ".htm"):
        # `--report run.txt`, with the page's name forgotten, must not overwrite the run.
        raise UsageError(f"A report is a web page, so {os.fspath(report)} needs a name that ends in .html.")
    with ThreadPoolExecutor(1) as pool:
        # The database starts while the files are read.
        starting = pool.submit(database.connect, "measures")
        inputs = read_inputs(judgments, runs, index, collection, depth, None if topics is None else user_path(topics))
    with starting.result() as connection:
        scorer = Scorer(connection, inputs.judgments, inputs.runs)
        if inputs.from_labels:
            scorer.rank_only_judged()
        results = _score(scorer, inputs, [measures] if isinstance(measures, str) else measures, skip_missing)
        if report is not None:
            from vidx.evaluation.report import write_report

            write_report(user_path(report), inputs, scorer, results, shots_to_show(inputs, index, collection))
    return results.table(per_topic=per_topic)


def _score(scorer: Scorer, inputs: Inputs, names: Sequence[str], skip_missing: bool) -> Results:
    headline = scorer.headline()
    depth = inputs.depth or FEATURE_DEPTH
    measures = choose_measures(names, headline, depth)
    if headline == "xinfAP" and "infAP" in {measure.name for measure in measures}:
        log.warning("infAP ignores the strata. What sample_eval.pl prints as infAP is xinfAP here.")
    listed, pooled = diagnostics(measures[0])
    values = scorer.score([*measures, listed, pooled], depth)
    for at, run in enumerate(inputs.runs):
        if not any(values.get((at, pooled.name), {}).values()):
            ours, theirs = run.rows["shot_id"][0], inputs.judgments["shot_id"][0]
            problem = f"has no shot in common with {inputs.path} for any topic: {ours} against ids like {theirs}."
            raise run_error(run, f"{problem} Check that they are of one collection.")
    longest = [int(max(values[at, listed.name].values())) for at in range(len(inputs.runs))]
    if inputs.depth is None and (max(longest) > SEARCH_DEPTH or any(measure.uses_depth for measure in measures)):
        _require_same_scores(inputs, measures, values, scorer.score(measures, SEARCH_DEPTH))
    if cut := [run.name for run, length in zip(inputs.runs, longest, strict=True) if length > depth]:
        log.info("Only the first %d shots of a topic count, and %s ranks more. --depth changes that.", depth, some(cut))
    counted = [_counted_topics(inputs, at, skip_missing) for at in range(len(inputs.runs))]
    return Results([run.name for run in inputs.runs], counted, measures, depth, values)


def _require_same_scores(inputs: Inputs, measures: Sequence[Measure], deep: Values, shallow: Values) -> None:
    """The depth is a denominator, and a text run does not say which task it was made for."""
    for at, run in enumerate(inputs.runs):
        for measure in measures:
            one, other = shallow[at, measure.name], deep[at, measure.name]
            if topic := next((name for name in inputs.topics.names if not math.isclose(one[name], other[name])), None):
                raise UsageError(
                    f"Which task is {run.source} for? Its {measure.name} for topic {topic} is {one[topic]:.4f} in one "
                    f"and {other[topic]:.4f} in the other. Give --depth {SEARCH_DEPTH} for search (ad-hoc), or "
                    f"--depth {FEATURE_DEPTH} for feature extraction and semantic indexing."
                )


def _counted_topics(inputs: Inputs, at: int, skip_missing: bool) -> list[str]:
    run, judged = inputs.runs[at], inputs.topics.names
    own = set(distinct(run.rows["topic"]))
    if missing := [topic for topic in judged if topic not in own]:
        fate = "left out of the mean" if skip_missing else "scored 0; `eval --skip-missing` leaves them out"
        log.warning("Judged topics that %s lacks, %s: %s.", run.name, fate, some(missing, 100))
    if extra := sorted(own.difference(judged)):
        log.info("Topics of %s without judgments, ignored: %s.", run.name, some(extra, 10))
    return [topic for topic in judged if topic in own] if skip_missing else judged
