"""Cues: text with a start and an end, by the track that it comes from."""
