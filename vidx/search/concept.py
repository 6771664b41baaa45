"""Search by a trained concept."""

from typing import TYPE_CHECKING

from vidx.errors import VidxError, suggest
from vidx.filters import Filter
from vidx.quoting import literal
from vidx.search.clause import Clause, shot_hits, warn_of_gaps
from vidx.text import spelling

if TYPE_CHECKING:
    from vidx.store.snapshot import Snapshot

_WITHOUT_LABELS = (
    "Run `vidx label`, then `vidx train`; or teach it by clicking, in `vidx serve`. "
    "--like and --text search without labels."
)


class Concept(Clause):
    is_stored = True

    def hits(self, snapshot: "Snapshot", within: Filter) -> str:
        from vidx.derive.scores import Scores
        from vidx.store.readers import labelled_concepts

        if name := spelling(self.value, trained := list(snapshot.catalog.detectors)):
            warn_of_gaps(snapshot, Scores, [f"concept {name}"])
            return shot_hits(
                f"(FROM stored.fused_scores WHERE concept = {literal(name)} AND is_live(video_id))", within
            )
        if spelling(self.value, labelled := labelled_concepts(snapshot.connection)):
            raise VidxError(f"The concept {self.value!r} has labels but is not trained. Run `vidx train`.")
        hint = suggest(self.value, trained or labelled) if trained or labelled else _WITHOUT_LABELS
        raise VidxError(f"No concept {self.value!r} is trained. {hint}")
