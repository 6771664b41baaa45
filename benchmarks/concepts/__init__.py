"""Concept detection: accuracy and speed."""
