"""Keeping what is learned in step with the index: vocabularies, features, detectors and scores."""
