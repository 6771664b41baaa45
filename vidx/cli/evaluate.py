"""`vidx eval`."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Any

import click

import vidx
from vidx.cli.options import FORMATS, PATH, collection_option, index_option
from vidx.cli.output import print_result
from vidx.rows import printable


@click.command("eval")
@click.argument("judgments", type=PATH)
@click.argument("runs", type=PATH, nargs=-1)
@click.option(
    "--depth",
    type=click.IntRange(min=1),
    metavar="K",
    help="The task's longest result list: 1000 for search, 2000 for features.  [default: an XML run's task, else 2000]",
)
@click.option(
    "--measure",
    "measures",
    multiple=True,
    metavar="NAME",
    help="AP, map, infAP, xinfAP, infNDCG, P_10, iP10, Rprec, recip_rank, EER, a count, or all. May be repeated.  "
    "[default: the one that suits the judgments]",
)
@click.option("--per-topic", "-q", is_flag=True, help="Print each topic as well as the mean.")
@click.option("--skip-missing", is_flag=True, help="Leave out judged topics that a run lacks, instead of scoring 0.")
@click.option("--topics", type=PATH, metavar="FILE", help="A list of topic numbers and concept names.")
@click.option("--report", type=PATH, metavar="FILE.html", help="Also write a page with charts and keyframes.")
@collection_option
@index_option
@click.option(
    "--format",
    "style",
    type=click.Choice([*FORMATS, "trec"], case_sensitive=False),
    default="table",
    help="How to print rows. trec is the layout of NIST's scorers.",
)
def evaluate(judgments: Path, runs: tuple[Path, ...], folder: Path | None, style: str, **options: Any) -> None:
    """Score run files, or the index's own rankings, against NIST's qrels or a labels file.

    \b
    vidx eval test.csv --per-topic
    vidx eval qrels.txt --collection test --topics concepts.txt
    vidx eval qrels.txt base.txt mine.txt --depth 1000 --report compare.html
    """
    if "numpy" not in sys.modules:  # the process is ours, and not a program's that calls the command
        _trim_process()
    if style != "trec":
        print_result(vidx.open(folder).eval(judgments, *runs, **options), style)
        return
    from vidx.evaluation.nist_layout import nist_lines

    scores = vidx.open(folder).eval(judgments, *runs, **options | {"measures": options["measures"] or "all"})
    for line in nist_lines(scores.to_pylist()):
        click.echo("\t".join(map(printable, line.split("\t"))))


def _trim_process() -> None:
    """Scoring takes so little time that idle BLAS threads and searches for garbage would be much of it."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    atexit.register(gc.freeze)  # Python searches once more as it exits, even so
