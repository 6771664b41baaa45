from tests.ingest.archive import archive, place, six, trained, warm  # noqa: F401
