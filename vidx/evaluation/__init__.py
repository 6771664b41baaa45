"""Scoring rankings against judgments. The measures themselves are the macros of `sql/measures*.sql`."""

import logging

log = logging.getLogger(__name__)  # one for the package, so that a caller can filter its remarks
