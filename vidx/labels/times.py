"""The times in a labels file, in seconds from the start of the video."""

import math
import re

from vidx.media.timecode import is_timecode

SLACK_S = 0.001  # times are often rounded when they are written down

Span = tuple[float, float]  # a start and an end, which are equal for a moment
WHOLE: Span = 0.0, math.inf

_NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?")
_CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]?\d(?:\.\d*)?)")
_PAIR = re.compile(r"\[\s*([^\s,]+)\s*,\s*([^\s,\]]+)\s*\](?:=([01]))?")


def seconds(cell: str, decimal_comma: bool = False) -> float | None:
    """The time in a cell, or None if it is empty."""
    if not cell:
        return None
    if _NUMBER.fullmatch(cell):
        return float(cell)
    text = re.sub(r"\s+|s(ec)?$", "", cell.lower())
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+\.\d+|[1-9]\d{0,2}(\.\d{3})+,\d+", text):  # thousands, and a fraction
        text = re.sub(r"[.,](?=.*[.,])", "", text)
    elif not decimal_comma and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(
            f"the time {cell!r} could be {cell.replace(',', '')} s or {cell.replace(',', '.')} s. Write one of those."
        )
    text = text.replace(",", ".")
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    if _NUMBER.fullmatch(text):
        return float(text)
    forms = "seconds (83.5), a time from the start (01:23.5 or 1:02:03), or a timecode (10:01:23:12)"
    raise ValueError(f"{cell[:60]!r} is not a time. Write {forms}.")


def are_timecodes(*cells: str) -> bool:
    kinds = {is_timecode(cell) for cell in cells if cell}
    if len(kinds) > 1:
        raise ValueError("the row has both a timecode and a time from the start. Write its times in one form.")
    return True in kinds


def span(moment: float | None, start: float | None, end: float | None) -> Span:
    """What a row covers: its range, or else its moment, or else the whole video."""
    if start is None and end is None:
        return WHOLE if moment is None else (moment, moment)
    if start is None or end is None:
        raise ValueError("a range needs both `start_s` and `end_s`. For one moment, use `time_s`.")
    if end < start:
        raise ValueError(f"the range ends at {end:g} s, before it starts at {start:g} s. Swap the times.")
    if moment is not None and not start <= moment <= end:
        raise ValueError("`time_s` is outside `start_s` to `end_s`. Give the moment or the range.")
    return start, end


def exact_spans(cell: str, within: Span) -> list[tuple[Span, int | None]]:
    """An exported row covers a shot, and its `exact_s` lists the times in it that the label was given for.

    A label that lost in that shot is listed with its own value.
    """
    pairs = _PAIR.findall(cell)
    if _PAIR.sub("", cell).strip() or not all(_NUMBER.fullmatch(time) for pair in pairs for time in pair[:2]):
        raise ValueError(f"`exact_s` holds {cell[:60]!r}, not times such as [1.5, 2.0]. Clear the cell.")
    spans = [span(None, float(start), float(end)) for start, end, _ in pairs]
    if any(start < within[0] - SLACK_S or end > within[1] + SLACK_S for start, end in spans):
        raise ValueError(f"`exact_s`, {cell[:60]}, is outside the row's times. If you changed those, clear that cell.")
    return [(each, int(value) if value else None) for each, (_, _, value) in zip(spans, pairs, strict=True)]
