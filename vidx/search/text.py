"""Search by words, in an index that has an image-text embedding."""

from typing import TYPE_CHECKING

from vidx.filters import Filter
from vidx.quoting import literal
from vidx.search.clause import Clause, shot_hits, warn_of_gaps

if TYPE_CHECKING:
    from vidx.store.snapshot import Snapshot


class Text(Clause):
    """A shot's score is its probability of showing what the words say, as saving them as a concept would give."""

    help = "What the picture shows (neural profile)."

    def hits(self, snapshot: "Snapshot", within: Filter) -> str:
        from vidx.derive.features import Features
        from vidx.derive.texts import clean_text, require_text_channel

        text, (name, encoder) = clean_text(self.value), require_text_channel(snapshot.catalog.channels)
        warn_of_gaps(snapshot, Features, [f"channel {name}"])
        odds = f"list_dot_product(vector, {encoder.directions([text])[0].tolist()}::FLOAT[])::DOUBLE + {encoder.offset}"
        scores = f"""(
            SELECT shot_id, video_id, if(blank, 0, probability({odds})) AS score
            FROM stored.vectors JOIN shots USING (shot_id, video_id)
            WHERE version = {literal(snapshot.catalog.channels[name].version)}
        )"""
        return shot_hits(scores, within)
