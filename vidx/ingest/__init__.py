"""From files to stored shots: find them, read them in worker processes, and commit them in batches."""
