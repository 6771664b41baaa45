from tests.ingest.archive import archive, trained, warm  # noqa: F401
