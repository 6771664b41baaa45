"""Concept detectors: an SVM for each channel, with its output turned into a probability."""
