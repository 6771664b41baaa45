"""A contact sheet: the keyframes of a result in one picture, each with its file, time and score."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps
from PIL.PngImagePlugin import PngInfo

from vidx.errors import VidxError
from vidx.export.sources import Hit
from vidx.ingest.exports import marked_sheet
from vidx.rows import printable
from vidx.store.readers import read_keyframes
from vidx.store.snapshot import Snapshot

MAX_SHOTS = 1000
_WIDTH, _HEIGHT, _CAPTION, _GAP = 320, 180, 40, 12
_PAPER, _BACKDROP, _INK, _FAINT_INK = "#ffffff", "#16181d", "#16181d", "#5c6370"


def write_sheet(snapshot: Snapshot, shots: Sequence[Hit], to: Path) -> None:
    if len(shots) > MAX_SHOTS:
        raise VidxError(f"A contact sheet holds {MAX_SHOTS} shots, and the result has {len(shots)}. Export fewer.")
    jpegs = read_keyframes(snapshot.connection, [shot.shot_id for shot in shots])
    columns = min(len(shots), 5 if len(shots) <= 100 else 10)
    across, down = _WIDTH + _GAP, _HEIGHT + _CAPTION + _GAP
    sheet = Image.new("RGB", (_GAP + columns * across, _GAP + math.ceil(len(shots) / columns) * down), _PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for number, shot in enumerate(shots):
        left, top = _GAP + number % columns * across, _GAP + number // columns * down
        keyframe = Image.open(io.BytesIO(jpegs[shot.shot_id])).convert("RGB")
        sheet.paste(ImageOps.pad(keyframe, (_WIDTH, _HEIGHT), color=_BACKDROP), (left, top))
        name = printable(shot.name)
        # Cameras number their files at the end of the name, so the start is what goes.
        while pen.textlength(f"{number + 1}. {name}", font) > _WIDTH:
            name = f"...{name[4:]}"
        times = "" if shot.is_still else f"{_clock(shot.start_s)} - {_clock(shot.end_s)}"
        details = [shot.shot_id, times, "" if shot.score is None else f"score {shot.score:.2f}"]
        pen.text((left, top + _HEIGHT + 4), f"{number + 1}. {name}", _INK, font)
        pen.text((left, top + _HEIGHT + 21), "    ".join(filter(None, details)), _FAINT_INK, font)
    to.write_bytes(marked_sheet(lambda comment: _encoded(sheet, to.suffix, comment)))


def _encoded(sheet: Image.Image, suffix: str, comment: str) -> bytes:
    content = io.BytesIO()
    if suffix.lower() == ".png":
        (text := PngInfo()).add_text("Comment", comment)
        sheet.save(content, "PNG", pnginfo=text)
    else:
        sheet.save(content, "JPEG", quality=90, comment=comment)
    return content.getvalue()


def _clock(time_s: float) -> str:
    minutes, tenths = divmod(round(time_s * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
