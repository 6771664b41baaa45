"""Search by words, in an index that has an image-text embedding."""

from vidx.database import literal
from vidx.features.embedding import TEXT_OFFSET
from vidx.store.snapshot import Snapshot
from vidx.training.texts import clean_text, require_text_channel


def text_scores(snapshot: Snapshot, text: str) -> str:
    """A query for every shot's probability of showing what the words say: the scores that saving them would give."""
    text = clean_text(text)
    name, channel = require_text_channel(snapshot.catalog["channels"])
    odds = f"list_dot_product(vector, {channel.directions([text])[0].tolist()}::FLOAT[])::DOUBLE + {TEXT_OFFSET}"
    return f"""
        SELECT shot_id, if(blank, 0, probability({odds})) AS score
        FROM features JOIN shots USING (shot_id) WHERE channel = {literal(name)}
    """
