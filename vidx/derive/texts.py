"""The words that describe a concept, for a channel that reads text."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path

from vidx.errors import UsageError, VidxError
from vidx.features.extractor import TextEncoder
from vidx.formats.topics import read_topics
from vidx.profiles import channel_of
from vidx.store.catalog import ChannelState

_MAX_TEXT = 1000  # characters


def text_channel(states: Mapping[str, ChannelState]) -> tuple[str, TextEncoder] | None:
    encoders = ((name, channel_of(state).extractor.text_encoder) for name, state in states.items())
    return next(((name, encoder) for name, encoder in encoders if encoder), None)


def require_text_channel(states: Mapping[str, ChannelState]) -> tuple[str, TextEncoder]:
    if found := text_channel(states):
        return found
    raise VidxError(
        "Search by words needs a model that reads text, as the neural profile has. Run `vidx ingest --profile neural`, "
        "which embeds the stored keyframes. To keep a profile of your own, add [channels.embedding] to it instead."
    )


def clean_text(text: str) -> str:
    text = " ".join(text.split())
    # Joiners and marks of direction are not printable, but belong to the spelling of many languages.
    if not 0 < len(text) <= _MAX_TEXT or any(unicodedata.category(each) in ("Cc", "Cs") for each in text):
        raise UsageError(f"Describe what to find in 1 to {_MAX_TEXT} printable characters, such as: a boat at sunset")
    return text


def name_as_text(concept: str) -> str:
    return concept.replace("_", " ")


def topic_texts(path: Path) -> dict[str, str]:
    """Each topic's text, under its number as judgments write it."""
    return {topic.long_number: name_as_text(topic.name) for topic in read_topics(path)}
