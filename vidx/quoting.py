"""The one place where text is quoted for SQL, for the statements that take no parameters."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def list_literal(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(literal, texts))}]::VARCHAR[]"


def among_videos(video_ids: Iterable[int]) -> str:
    """A condition with the numbers spelt out, which lets a scan skip the rest of a table."""
    return f"video_id IN ({', '.join(f'{video_id:d}' for video_id in video_ids) or 'NULL'})"


def video_of(shot_id: str) -> int:
    """A shot's id begins with its video's number. Other text gives 0, which no video has."""
    return int(found[1]) if (found := re.match(r"shot(\d{1,9})_", shot_id)) else 0


def videos_of(shot_ids: Iterable[str]) -> set[int]:
    return set(map(video_of, shot_ids))


def file_pattern(path: Path) -> str:
    """The pattern that matches this file alone: DuckDB reads every path as a glob."""
    return glob.escape(str(path.absolute()))
