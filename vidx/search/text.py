"""Search by words, in an index that has an image-text embedding."""

from typing import TYPE_CHECKING

from vidx.filters import Filter
from vidx.quoting import literal
from vidx.search.clause import Clause, Lead, shot_hits, warn_of_gaps

if TYPE_CHECKING:
    from vidx.store.snapshot import Snapshot


class Text(Clause):
    """A shot's score is its probability of showing what the words say, as saving them as a concept would give."""

    help = "What the picture shows (neural profile)."

    def hits(self, snapshot: "Snapshot", within: Filter) -> str:
        from vidx.derive.features import Features

        lead, offset = self._matching(snapshot)
        warn_of_gaps(snapshot, Features, [f"channel {lead.channel.name}"])
        # One string is parsed far sooner than a list of so many numbers.
        odds = f"list_dot_product(vector, '{lead.direction.tolist()}'::FLOAT[])::DOUBLE + {offset}"
        scores = f"""(
            SELECT shot_id, video_id, if(blank, 0, probability({odds})) AS score
            FROM searched_vectors JOIN shots USING (shot_id, video_id)
            WHERE version = {literal(lead.channel.version)}
        )"""
        return shot_hits(scores, within)

    def lead(self, snapshot: "Snapshot") -> Lead:
        return self._matching(snapshot)[0]

    def _matching(self, snapshot: "Snapshot") -> tuple[Lead, float]:
        from vidx.derive.texts import clean_text, require_text_channel

        text, (name, encoder) = clean_text(self.value), require_text_channel(snapshot.catalog.channels)
        return Lead(snapshot.catalog.channels[name], encoder.directions([text])[0], finds_blank=False), encoder.offset
