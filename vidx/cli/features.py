"""`vidx import-features`."""

from pathlib import Path
from typing import Any

import click

import vidx
from vidx.cli.options import (
    PATH,
    collection_option,
    columns_option,
    format_option,
    ignore_option,
    index_option,
    jobs_option,
)
from vidx.cli.output import print_result


@click.command("import-features")
@click.argument("name")
@click.argument("files", nargs=-1, required=True, type=PATH)
@columns_option
@ignore_option
@click.option(
    "--replace", is_flag=True, help="Drop all of the channel's earlier vectors, which may have another width."
)
@collection_option
@jobs_option
@index_option
@format_option
def import_features(name: str, files: tuple[Path, ...], folder: Path | None, style: str, **options: Any) -> None:
    """Import your own vectors from Parquet or Arrow files, as the channel NAME.

    A row has a `vector`, and `shot_id`, `master_id`, `path` or `video_id`. The last two may come with `time_s`, or
    with `start_s` and `end_s`. `vidx forget --channel NAME` removes the channel.

    \b
    vidx import-features clip clip.parquet
    vidx import-features audio part-*.arrow --column vector=panns --column time_s=centre
    """
    print_result(vidx.open(folder).import_features(name, *files, **options), style)
