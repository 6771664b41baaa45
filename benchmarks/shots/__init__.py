"""Splice labelled videos, train the shot network on them, and measure its accuracy and speed."""
