"""Concepts that were taught on the page become ordinary trained ones: when asked, after a pause, and at the end."""

import logging
import threading

from vidx.errors import VidxError
from vidx.teaching.teacher import Teacher

log = logging.getLogger(__name__)

PAUSE_S = 30.0


class Trainer:
    def __init__(self, teacher: Teacher, pause_s: float) -> None:
        self._teacher, self._pause_s = teacher, pause_s
        self._stale: dict[str, tuple[str, object]] = {}  # by lower-case name: the name, and a mark of its last change
        self._timer: threading.Timer | None = None
        self._lock, self._training = threading.Lock(), threading.Lock()

    def is_stale(self, concept: str) -> bool:
        return concept.lower() in self._stale

    def note_change(self, concept: str) -> None:
        with self._lock:
            self._stale[concept.lower()] = concept, object()
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(self._pause_s, self._train_stale)
            self._timer.daemon = True
            self._timer.start()

    def train(self, concept: str, *, if_stale: bool = False) -> None:
        if if_stale and not self.is_stale(concept):
            return
        with self._training:
            change = self._stale.get(concept.lower())
            if change or not if_stale:
                self._teacher.train(concept)
            with self._lock:
                if change and self._stale.get(concept.lower()) is change:  # not if it was labelled meanwhile
                    del self._stale[concept.lower()]

    def finish(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._stale:
            log.info(
                "Training what was taught. The labels are stored: to skip this, press Ctrl-C, and run `vidx train`."
            )
        self._train_stale()

    def _train_stale(self) -> None:
        for concept, _ in list(self._stale.values()):
            try:
                self.train(concept, if_stale=True)
            except VidxError as error:
                log.info("%s", error)
