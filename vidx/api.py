"""The Python API. Each verb imports what it needs, so that a query never waits for OpenCV or scikit-learn."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from vidx.errors import UsageError
from vidx.filters import Filter
from vidx.paths import PathLike, user_path

if TYPE_CHECKING:
    from threading import Event

    import pyarrow as pa
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

    from vidx.export.playback import Playback
    from vidx.maintenance.status import Status
    from vidx.store.snapshot import Snapshot
    from vidx.teaching.teacher import Teacher


class Index:
    """An index folder. It holds nothing open, and every call sees the latest commit."""

    def __init__(self, folder: PathLike | None = None) -> None:
        self.folder = user_path(folder or os.environ.get("VIDX_INDEX") or "vidx-index").resolve()

    def __repr__(self) -> str:
        return f"vidx.open({str(self.folder)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def ingest(
        self,
        *paths: PathLike,
        profile: PathLike | None = None,
        collection: str | None = None,
        master_shots: PathLike | None = None,
        exclude: PathLike | Sequence[PathLike] = (),
        unexclude: PathLike | Sequence[PathLike] = (),
        list_left_out: bool = False,
        relearn: bool = False,
        retry: bool = False,
        redivide: bool = False,
        jobs: int | None = None,
        scheduler: str | None = None,
        watch: bool = False,
        settle_s: float = 5.0,
        stop: "Event | None" = None,
    ) -> "pa.Table":
        """Index the videos and stills under these paths, making the index if need be.

        Returns `path, result, video_id, shots, problem` for each file. One that cannot be read raises nothing: its
        result is `failed`. With `watch`, it goes on taking files that have stayed the same for `settle_s`, until
        Ctrl-C or until another thread sets `stop`. `scheduler` is the address of a Dask cluster to do the work.

        The index remembers the patterns in `exclude` until they are given in `unexclude`. The logger `vidx` gets a
        count of what the folders hold that was left out, or with `list_left_out` every such path.
        """
        from vidx.ingest.run import ingest

        return ingest(
            self.folder,
            [user_path(path) for path in paths],
            profile=None if profile is None else os.fspath(profile),
            collection=collection,
            master_shots=None if master_shots is None else user_path(master_shots),
            exclude=exclude,
            unexclude=unexclude,
            list_left_out=list_left_out,
            relearn=relearn,
            retry=retry,
            redivide=redivide,
            jobs=jobs,
            scheduler=scheduler,
            watch=watch,
            settle_s=settle_s,
            stop=stop,
        )

    def label(
        self,
        *files: PathLike,
        collection: str | None = None,
        columns: Mapping[str, str] | None = None,
        ignore_columns: str | Sequence[str] = (),
    ) -> "pa.Table":
        """Import labels files, all or nothing. Returns `concept, positives, negatives, conflicts`.

        `columns` gives the files' own header for a column, as in `{"start_s": "From"}`.
        """
        from vidx.labels.importing import store_labels
        from vidx.labels.reading import read_labels
        from vidx.store.writer import open_writer

        if not files:
            raise UsageError("Name at least one labels file.")
        labels = read_labels(
            self._read(collection).connection,
            [user_path(file) for file in files],
            collection=collection,
            columns=columns or {},
            ignore_columns=ignore_columns,
        )
        with open_writer(self.folder) as writer:
            return store_labels(writer, labels)

    def imports(self) -> "pa.Table":
        """`import_id, imported_at, labels, concepts, files` for each import of labels, oldest first."""
        from vidx.maintenance.labels import imports

        return imports(self._read())

    def undo_import(self, import_id: int) -> "pa.Table":
        """Remove the labels of one import, and no others. Returns its row of `imports`."""
        from vidx.maintenance.labels import undo_import

        return undo_import(self.folder, import_id)

    def unlabel(self, concept: str, *targets: PathLike, at_s: float | None = None) -> "pa.Table":
        """Remove a concept's labels from shots, named by id or by file. `at_s` picks one shot of each file.

        Returns `shot_id, concept, label` for those that went.
        """
        from vidx.maintenance.labels import unlabel

        return unlabel(self.folder, concept, [os.fspath(target) for target in targets], at_s)

    def rename(self, old: str, new: str, *, merge: bool = False) -> None:
        """Give a concept another name. With `merge`, that may be another concept's, which gains its labels."""
        from vidx.maintenance.renaming import rename_concept

        rename_concept(self.folder, old, new, merge=merge)

    def import_features(
        self,
        name: str,
        *sources: "PathLike | pa.Table",
        collection: str | None = None,
        columns: Mapping[str, str] | None = None,
        ignore_columns: str | Sequence[str] = (),
        replace: bool = False,
        jobs: int | None = None,
    ) -> "pa.Table":
        """Import vectors as a channel, all or nothing, and train the trained concepts again.

        A source is a Parquet or Arrow file, an Arrow table or stream, a data frame or a DuckDB relation. A shot that
        the rows reach loses its earlier vectors, and with `replace` so does every other.
        Returns `channel, dimensions, rows, shots, replaced, lacking`.
        """
        from vidx.importing.run import import_features

        self._read(collection)
        return import_features(
            self.folder,
            name,
            sources,
            collection=collection,
            columns=columns or {},
            ignore_columns=ignore_columns,
            replace=replace,
            jobs=jobs,
        )

    def train(
        self,
        *concepts: str,
        texts: Mapping[str, str] | None = None,
        topics: PathLike | None = None,
        collection: str | None = None,
        jobs: int | None = None,
    ) -> "pa.Table":
        """Train these concepts, or all that have labels, on one collection's labels or on all; score every shot.

        Returns `concept, channel, positives, negatives, cv_ap`. A concept that was not named and has too few labels
        is left as it was, with one row of nulls. With the neural profile, `texts` describes concepts in words, so
        that they need no labels; `topics` is a TRECVID topic list that does the same.
        """
        from vidx.derive.texts import topic_texts
        from vidx.derive.train import train

        self._read(collection)
        texts = {**(topic_texts(user_path(topics)) if topics else {}), **(texts or {})}
        return train(self.folder, concepts, Filter(collection), jobs, texts)

    def search(self, concept: str | list[str] | None = None, **options: Any) -> "DuckDBPyRelation":
        """Rank shots by a concept, by `text`, or by being `like` a shot id, a picture file or a picture's bytes.

        Every clause must hold, and each takes a list too. The other options are `top` (20), `collection` and
        `all_shots`. Returns `rank, shot_id, path, start_s, end_s, score` for the best shot of each occurrence.
        """
        from vidx.search.query import Query
        from vidx.search.ranking import search

        return search(self._read(), Query.of(concept=concept, **options))

    def teacher(self) -> "Teacher":
        """For teaching concepts a label at a time, and for an overview of the shots in clusters."""
        from vidx.teaching.teacher import Teacher

        return Teacher(self.folder)

    def sql(self, query: str, variables: Mapping[str, object] | None = None) -> "DuckDBPyRelation | None":
        """Run DuckDB SQL, and return the last statement's result. `getvariable(name)` reads `variables`."""
        from vidx.sql.statements import run_query

        return run_query(self._read(), query, variables or {})

    def confined_sql(self, query: str, variables: Mapping[str, object] | None = None, **limits: Any) -> "pa.Table":
        """Run a query that can read only the index's tables, within `seconds`, `megabytes` and `rows`."""
        from vidx.sql.confined import Limits, run_confined

        return run_confined(self._read(), query, variables or {}, Limits(**limits))

    def generation(self) -> int:
        """A number that every commit raises."""
        from vidx.store.catalog_file import read_catalog

        return read_catalog(self.folder).generation

    def connect(self) -> "DuckDBPyConnection":
        """A DuckDB connection of your own, with the index's tables as they are now."""
        return self._read().connect()

    def eval(self, judgments: PathLike, *runs: PathLike, **options: Any) -> "pa.Table":
        """Score run files, or else the index's own rankings. Returns `run, measure, depth, topic, value`."""
        from vidx.evaluation.evaluate import evaluate

        return evaluate(user_path(judgments), [user_path(run) for run in runs], index=self.connect, **options)

    def experiment(self, *grids: PathLike, train: PathLike, test: PathLike, **options: Any) -> "pa.Table":
        """Run grids of settings, learning from the labels in `train` alone and judging by `test`.

        Returns each cell's mean with its 95% interval, and how far it lies behind its grid's best cell. The options
        are `train_collection`, `collection`, `measure`, `depth`, `topics` and `jobs`.
        """
        from vidx.experiments.run import run_experiments

        snapshot = self._read(options.get("collection"))
        return run_experiments(
            snapshot, [os.fspath(grid) for grid in grids], user_path(train), user_path(test), **options
        )

    def export(
        self, result: "DuckDBPyRelation | pa.Table", to: PathLike, *, kind: str | None = None, overwrite: bool = False
    ) -> "pa.Table":
        """Write a result as `clips` in a folder, a contact `sheet`, `otio`, `edl`, `csv`, `json` or `parquet`.

        The name `to` implies the kind. Returns `shot_id, clip, problem` for clips, and otherwise `file`.
        """
        from vidx.export.results import export_result

        return export_result(self._read(), result, user_path(to), kind, overwrite=overwrite)

    def labels(self, *concepts: str, collection: str | None = None) -> "DuckDBPyRelation":
        """`path, start_s, end_s, concept, label, fingerprint, exact_s` for each labelled shot: a labels file."""
        from vidx.export.labels import labels_table

        return labels_table(self._read(collection), concepts, Filter(collection))

    def playback(self, shot_id: str) -> "Playback":
        """The file that holds a shot, whether browsers can show it, and a way to write a preview."""
        from vidx.export.playback import playback

        return playback(self._read(), shot_id)

    def export_run(self, to: PathLike, *concepts: str, overwrite: bool = False, **options: Any) -> None:
        """Write these concepts' rankings, or all, as a TRECVID run."""
        from vidx.evaluation.export import write_run
        from vidx.export.results import check_outside
        from vidx.files import new_file

        check_outside(snapshot := self._read(options.get("collection")), user_path(to))
        with new_file(user_path(to), overwrite=overwrite) as draft:
            write_run(snapshot.connect(), draft, concepts=concepts, **options)

    def export_vocabulary(self, to: PathLike, *, channel: str | None = None, overwrite: bool = False) -> None:
        """Write a visual vocabulary as an `.npz` file, which a profile's `vocabulary` setting can name."""
        from vidx.export.vocabulary import export_vocabulary

        export_vocabulary(self._read(), user_path(to), channel, overwrite=overwrite)

    def status(self) -> "Status":
        """Counts, disk use, failures, missing files, what is stale, and what running commands are doing."""
        from vidx.maintenance.status import status

        return status(self._read())

    def check(self, *, discard: bool = False, jobs: int | None = None) -> "pa.Table":
        """Verify every file, clear what a crash left, and rebuild what is damaged and can be derived.

        Returns `subject, problem, repaired, action` for each fault. `discard` gives up on what cannot be rebuilt.
        """
        from vidx.maintenance.check import check

        return check(self.folder, discard=discard, jobs=jobs)

    def forget(
        self,
        *paths: PathLike,
        videos: Sequence[int] = (),
        concepts: Sequence[str] = (),
        channels: Sequence[str] = (),
        missing: bool = False,
        replaced: bool = False,
        approve: "Callable[[pa.Table], bool] | None" = None,
    ) -> "pa.Table":
        """Remove videos (by file, folder or number), concepts or imported channels for good, labels included.

        Returns `kind, name, video_id, shots, labels` for all that went. `approve` sees that first, and may refuse.
        """
        from vidx.maintenance.forget import ForgetRequest, forget

        return forget(
            self.folder,
            ForgetRequest([user_path(path) for path in paths], videos, concepts, missing, replaced, channels),
            approve,
        )

    def _read(self, collection: str | None = None) -> "Snapshot":
        from vidx.store.snapshot import Snapshot

        snapshot = Snapshot(self.folder)
        if collection is not None:
            Filter(collection).check(snapshot.connection)
        return snapshot


def open(folder: PathLike | None = None) -> Index:
    """The index in a folder: by default $VIDX_INDEX, else ./vidx-index. Only `ingest` creates one."""
    return Index(folder)


def eval(judgments: PathLike, *runs: PathLike, **options: Any) -> "pa.Table":
    """Score run files, with no index. The options are those of `Index.eval`."""
    from vidx.evaluation.evaluate import evaluate

    return evaluate(user_path(judgments), [user_path(run) for run in runs], **options)


def shots(video: PathLike, *, jobs: int | None = None) -> "pa.Table":
    """`start_frame, end_frame, start_s, end_s, transition` for one video, with long takes unsplit. Needs no index."""
    import pyarrow as pa

    from vidx.media.shots import detect_shots

    return pa.Table.from_pylist([vars(span) for span in detect_shots(user_path(video), threads=jobs)])
