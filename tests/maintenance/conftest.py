from tests.ingest.archive import archive, pool, trained, warm  # noqa: F401
