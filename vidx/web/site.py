"""What one running server holds."""

import hashlib
import secrets
import tempfile
import threading
from pathlib import Path

import pyarrow as pa
from flask import current_app

import vidx
from vidx.errors import VidxError
from vidx.sql.statements import sql_errors
from vidx.web.inputs import Search
from vidx.web.library import Library
from vidx.web.previews import Previews
from vidx.web.trainer import PAUSE_S, Trainer

_PICTURES_KEPT = 8


class Site:
    def __init__(self, index: vidx.Index, *, pause_s: float = PAUSE_S) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="vidx-serve-", ignore_cleanup_errors=True)
        self.index, self.scratch = index, Path(self._temporary.name)
        # In the address of each picture, so that browsers never show one cached from another index.
        self.run = secrets.token_hex(4)
        self.library, self.previews, self.teacher = Library(index), Previews(index, self.scratch), index.teacher()
        self.trainer = Trainer(self.teacher, pause_s)
        self._pictures: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def exists(self) -> bool:
        """The page may be opened before the first ingest has made the index."""
        folder = self.index.folder
        return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))

    def close(self) -> None:
        with self._temporary:
            self.trainer.finish()

    def keep_picture(self, content: bytes) -> str:
        key = hashlib.sha256(content).hexdigest()[:16]
        with self._lock:
            self._pictures = dict([*self._pictures.items(), (key, content)][-_PICTURES_KEPT:])
        return key

    def search(self, wanted: Search) -> pa.Table:
        """The columns of `top_shots`."""
        if set(wanted.picture) - (pictures := self._pictures).keys():
            raise VidxError("The server no longer has that picture. Drop it on the page again.")
        for concept in wanted.concept:
            self.trainer.train(concept, if_stale=True)
        options = wanted.model_dump(exclude={"picture", "like", "cluster"})
        options["like"] = [*(pictures[key] for key in wanted.picture), *wanted.like]
        with sql_errors():
            if wanted.cluster is not None:
                return self.teacher.cluster(wanted.cluster, **options).to_arrow_table()
            return self.index.search(**options).to_arrow_table()


def site() -> Site:
    current: Site = current_app.extensions["vidx"]
    return current
