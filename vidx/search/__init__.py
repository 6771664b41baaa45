"""Asking an index: ranked shots, and the user's own SQL."""
