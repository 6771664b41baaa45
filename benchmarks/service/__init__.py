"""The store and the ingest service, at scale and under faults."""
