"""Comparing settings: a grid of profiles, each learned from training labels alone and scored on test judgments."""
