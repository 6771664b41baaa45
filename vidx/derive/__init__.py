"""Keeping derived data current: features, detectors, scores and cues."""
