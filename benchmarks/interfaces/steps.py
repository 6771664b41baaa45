"""What a user does with an index, as a command, as a Python call and as a request to the page's server."""

from collections.abc import Callable
from typing import NamedTuple

from vidx.sql.statements import ready_made

TOP_SHOTS = "FROM top_shots('c0', 100)"


class Step(NamedTuple):
    name: str
    command: list | None = None
    call: Callable | None = None
    request: tuple | None = None  # a route, and the body of a POST
    once: bool = False


def building(index, footage, labels):
    """Steps that bring the index up. Each does the same work when it is run again."""
    return [
        Step("ingest, nothing new", ["ingest", footage], lambda: index.ingest(footage)),
        Step("label", ["label", labels], lambda: index.label(labels)),
        Step("train all", ["train"], index.train, once=True),
        Step("train one", ["train", "c0"], lambda: index.train("c0"), ("train", {"concept": "c0"})),
    ]


def using(index, labels, shot, picture, scratch):
    def rows(relation):
        return relation.to_arrow_table()

    def export(kind, name, top, once=False):
        return Step(
            f"export {top} as {kind}",
            ["export", "c0", "--top", top, "--as", kind, "--to", scratch / name, "--overwrite"],
            lambda: index.export(index.search("c0", top=top), scratch / name, kind=kind, overwrite=True),
            ("export", {"kind": kind, "search": {"concept": "c0", "top": top}}),
            once,
        )

    run, report, teacher = scratch / "run.txt", scratch / "report.html", index.teacher()
    return [
        Step("search", ["search", "c0"], lambda: rows(index.search("c0")), ("search?concept=c0",)),
        Step(
            "search like a shot",
            ["search", "--like", shot],
            lambda: rows(index.search(like=shot)),
            (f"search?like={shot}",),
        ),
        Step("search like a picture", ["search", "--like", picture], lambda: rows(index.search(like=picture))),
        Step("sql", ["sql", TOP_SHOTS], lambda: rows(index.sql(TOP_SHOTS)), ("sql", {"query": TOP_SHOTS})),
        Step("eval", ["eval", labels], lambda: index.eval(labels)),
        Step("eval, with a report", ["eval", labels, "--report", report], lambda: index.eval(labels, report=report)),
        export("clips", "clips", 2, once=True),
        export("sheet", "sheet.jpg", 100),
        export("otio", "cut.otio", 100),
        export("csv", "rows.csv", 100),
        Step(
            "export a run",
            ["export", "--as", "xml-run", "--topics", scratch / "topics.txt", "--to", run, "--overwrite"],
            lambda: index.export_run(run, topics=scratch / "topics.txt", xml=True, overwrite=True),
        ),
        Step("status", ["status"], index.status, ("status",)),
        Step("check", ["check"], index.check),
        Step("open the page", request=("index",)),
        Step("list videos", request=("videos",)),
        Step("a video's timeline", request=("videos/1",)),
        Step("a shot's details", request=(f"shots/{shot}",)),
        Step("a keyframe", request=(f"shots/{shot}/keyframe",)),
        Step("play", call=lambda: index.playback(shot), request=(f"shots/{shot}/playback",)),
        Step("clusters", call=teacher.clusters, request=("clusters",)),
        Step("a round of teaching", call=lambda: teacher.round("c1"), request=("round", {"concept": "c1"})),
        Step(
            "mark a shot",
            call=lambda: teacher.mark("c1", {shot: 1}),
            request=("labels", {"concept": "c1", "labels": {shot: 1}}),
        ),
    ]


def querying(index, shot, catalogue):
    """The ready-made queries, on a connection that is already open."""
    connection = index.connect()
    for name, value in {"concept": "c0", "a": "c0", "b": "c1", "shot": shot, "catalogue": str(catalogue)}.items():
        connection.execute(f"SET VARIABLE {name} = ?", [value])
    return [
        Step(f"`{name}`", call=lambda path=path: connection.sql(path.read_text()).to_arrow_table())
        for name, path in ready_made().items()
    ]
