"""Scoring rankings against judgments. The measures themselves are the macros of `sql/measures*.sql`."""
