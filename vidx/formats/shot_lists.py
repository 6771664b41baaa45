"""One video's master shots, in each of the layouts that NIST has published."""

import math
import re
from fractions import Fraction
from pathlib import Path

from vidx.errors import FileError
from vidx.formats.lines import excerpt, read_lines
from vidx.formats.markup import Element, parse_xml, text_at
from vidx.media.footage import MasterShot
from vidx.text import read_bytes

_TIME_POINT = re.compile(r"T(\d{1,4}):(\d\d?):(\d\d?)(?::(\d{1,12})F([1-9]\d{0,11}))?")
_DURATION = re.compile(r"PT(?:(\d{1,4})H)?(?:(\d{1,6})M)?(?:(\d{1,8})S)?(?:(\d{1,12})N)?(?:([1-9]\d{0,11})F)?")
# MPEG-7 times count fractions of a second, and for these two the fraction gives away the frame rate.
_FRAME_RATES = {30000: Fraction(30000, 1001), 25: Fraction(25)}

_SEPARATOR = re.compile(r'[\s,;"]+')
_TSV_COLUMNS = ["startframe", "starttime", "endframe", "endtime"]
_PROSE_LINES = 2


def read_mpeg7(path: Path) -> list[MasterShot]:
    # Some of the 2010 files have a broken closing tag after the shots.
    root = parse_xml(path, read_bytes(path), intact_until="Video")
    shots: dict[str, MasterShot] = {}
    end_s = Fraction(0)
    # A segment inside another is a keyframe or a part of that shot.
    for segment in root.xpath("//VideoSegment[not(ancestor::VideoSegment)]"):
        master_id = segment.get("id", "")
        if not master_id or master_id in shots:
            raise FileError(
                path, "has a VideoSegment whose id is missing or repeated. Give each its own.", segment.sourceline
            )
        duration_s, fraction = _time(path, segment, "MediaDuration", _DURATION)
        start_s = end_s  # Some of the 2005 segments have no time point.
        if text_at(segment, "MediaTime/MediaTimePoint"):
            start_s, start_fraction = _time(path, segment, "MediaTimePoint", _TIME_POINT)
            fraction = start_fraction or fraction
        end_s = start_s + duration_s
        if rate := _FRAME_RATES.get(fraction):
            # The times stay too, for a copy of the video at another frame rate.
            first, end = math.floor(start_s * rate), math.floor(end_s * rate)
            shots[master_id] = MasterShot(master_id, first, end, float(first / rate), float(end / rate))
        else:
            shots[master_id] = MasterShot(master_id, None, None, float(start_s), float(end_s))
    if not shots:
        raise FileError(path, "has no VideoSegment. Give NIST's master shot reference.")
    return list(shots.values())


def _time(path: Path, segment: Element, tag: str, pattern: re.Pattern[str]) -> tuple[Fraction, int]:
    """The time in seconds, and how many fractions make a second (0 if it does not say)."""
    text = text_at(segment, f"MediaTime/{tag}")
    found = pattern.fullmatch(text)
    if not found or not any(found.groups()) or (int(found[4] or 0) and not found[5]):
        example = "PT2S60N30000F" if tag == "MediaDuration" else "T00:00:04:3123F30000"
        raise FileError(path, f"{excerpt(text)} is no {tag}. Write it like {example}.", segment.sourceline)
    hours, minutes, seconds, count, fraction = (int(part or 0) for part in found.groups())
    return 3600 * hours + 60 * minutes + seconds + Fraction(count, fraction or 1), fraction


def read_frame_list(path: Path, number: str) -> list[MasterShot]:
    """An `.msb`, `.sb` or V3C `.tsv` file. Data row n is shot n, so no row may be dropped, however short its shot."""
    shots: list[MasterShot] = []
    columns: list[str] = []
    previous_first = prose = 0
    for line_number, line in read_lines(path):
        fields = [field for field in _SEPARATOR.split(line.lower()) if field]
        if not fields:
            continue
        if not shots and set(_TSV_COLUMNS) <= set(fields):
            columns = fields
            continue
        # Prose never starts with a number; a damaged first row does, and skipping it would renumber every shot.
        if not shots and not columns and prose < _PROSE_LINES and not fields[0].lstrip("-")[:1].isdigit():
            prose += 1
            continue
        names = columns or (_TSV_COLUMNS if len(fields) == 4 else ["startframe", "endframe"])
        row = dict(zip(names, fields, strict=False))
        frames = row.get("startframe", ""), row.get("endframe", "")
        if len(fields) != len(names) or not all(re.fullmatch(r"[0-9]{1,12}", frame) for frame in frames):
            problem = f"{excerpt(line)} is no shot. Give {', '.join(names)}, with frames as whole numbers."
            raise FileError(path, problem, line_number)
        first, last = map(int, frames)
        if last < first - 1 or first < previous_first:
            problem = f"frames {first} to {last} run backwards. List the shots in order, each from first frame to last."
            raise FileError(path, problem, line_number)
        previous_first = first
        # The files include the last frame. V3C's times are left aside: its clock need not start at the first picture.
        shots.append(MasterShot(f"shot{number}_{len(shots) + 1}", first, last + 1, None, None))
    if not shots:
        raise FileError(path, "lists no shots. Give NIST's master shot reference.")
    return shots
