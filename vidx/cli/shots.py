"""vidx shots"""

from dataclasses import astuple, fields
from pathlib import Path

import click

from vidx.cli.options import PATH, format_option, jobs_option
from vidx.cli.output import print_rows


@click.command()
@click.argument("video", type=PATH)
@jobs_option
@format_option
def shots(video: Path, jobs: int | None, style: str) -> None:
    """Print the shots of one video, with long takes unsplit. Needs no index.

    Frames count from 0, and a shot's end is the next one's start.

    \b
    Example:
      vidx shots holiday.mp4 --format csv
    """
    from vidx.media.footage import Span
    from vidx.media.shots import detect_shots

    print_rows([field.name for field in fields(Span)], map(astuple, detect_shots(video, threads=jobs)), style)
