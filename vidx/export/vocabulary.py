"""A visual vocabulary as a file that another index can use."""

import shutil
from pathlib import Path

from vidx.errors import UsageError, VidxError, suggest
from vidx.export.results import check_outside
from vidx.files import new_file
from vidx.store.snapshot import Snapshot


def export_vocabulary(snapshot: Snapshot, to: Path, channel: str | None, *, overwrite: bool) -> None:
    check_outside(snapshot, to)
    states = snapshot.catalog.channels.values()
    models = {state.name: state.model for state in states if state.settings["kind"] == "words" and state.model}
    if not models:
        raise VidxError("The index has no visual vocabulary. Ingest with a profile that has a `words` channel.")
    if channel is None and len(models) > 1:
        raise UsageError(f"The index has several vocabularies. Choose with --channel: {', '.join(models)}.")
    if channel is not None and channel not in models:
        raise UsageError(f"No channel {channel!r} has a vocabulary. {suggest(channel, models)}")
    with new_file(to, overwrite=overwrite) as draft:
        shutil.copyfile(snapshot.path(models[channel or next(iter(models))]), draft)
