"""SMPTE timecode. Drop-frame timecode skips numbers, not frames, to keep up with the clock at NTSC rates.

OpenTimelineIO 0.18 cannot do this arithmetic. It refuses rates such as 15, 100 and 120 fps, reads timecodes that no
frame has (00:01:00;00, 00:61:00:00), and at 29.97 fps starts a new day 2,592 frames before non-drop timecode does.
"""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

_RATES = [
    *(Fraction(1000 * whole, 1001) for whole in (24, 30, 48, 60, 120)),
    *(Fraction(whole) for whole in (24, 25, 30, 48, 50, 60, 100, 120)),
]
_STORED = re.compile(r"(\d\d)[:;](\d\d)[:;](\d\d)([:;.,])(\d{2,3})")
# People type a timecode more loosely. 00:00:01.12 is not one: that is a second and a fraction.
_TYPED = re.compile(r"(\d\d?)[:;](\d\d)[:;](\d\d)([:;])(\d{1,3})")


def is_timecode(text: str) -> bool:
    return _TYPED.fullmatch(text) is not None


@dataclass(frozen=True)
class Timebase:
    rate: Fraction
    drop_frame: bool = False

    @classmethod
    def of(cls, frame_rate: float, timecode: str | None = None) -> Self:
        """The standard rate nearest to a measured one, which is what an editor conforms variable-rate footage to."""
        written = _STORED.fullmatch(timecode or "")
        dropping = bool(written and written[4] != ":")
        rates = [rate for rate in _RATES if rate.numerator % 30_000 == 0] if dropping else _RATES
        rate = min(rates, key=lambda rate: abs(rate - frame_rate))
        if abs(rate / frame_rate - 1) <= 0.02:
            return cls(rate, dropping)
        return cls.of(frame_rate) if dropping else cls(Fraction(max(1, round(frame_rate))))

    def frames(self, time_s: float) -> int:
        return round(time_s * self.rate)

    def parse(self, timecode: str | None) -> int:
        """The number of frames since midnight. A source without a timecode starts at 0, as editors have it."""
        written = _STORED.fullmatch(timecode or "")
        if not written:
            return 0
        minutes = 60 * int(written[1]) + int(written[2])
        numbered = (60 * minutes + int(written[3])) * round(self.rate) + int(written[5])
        return numbered - self._dropped * (minutes - minutes // 10)

    @property
    def is_standard(self) -> bool:
        return self.rate in _RATES

    def elapsed(self, timecode: str, start: str | None) -> int:
        """The number of frames from a source's first frame to a timecode, past midnight if need be.

        Raises ValueError if no frame has that timecode, or if its drop-frame mark leaves two frames to choose from.
        """
        frames = self._frames_since(timecode, start)
        marked = Timebase(self.rate, ";" in timecode and round(self.rate) % 30 == 0)
        if marked != self and marked._frames_since(timecode, start) != frames:
            written, own = ("drop-frame", "non-drop") if marked.drop_frame else ("non-drop", "drop-frame")
            raise ValueError(f"{timecode} is {written} timecode, and the file's is {own}.")
        return frames

    def _frames_since(self, timecode: str, start: str | None) -> int:
        day = 144 * (600 * round(self.rate) - 9 * self._dropped)
        return (self._parse_strictly(timecode) - self._parse_strictly(start or "00:00:00:00")) % day

    def _parse_strictly(self, timecode: str) -> int:
        written = _TYPED.fullmatch(timecode) or _STORED.fullmatch(timecode)
        # Below 100 frames a second, three digits are milliseconds.
        if written and (len(written[5]) < 3 or self.rate > 100):
            mark = ";" if self.drop_frame else ":"
            plain = f"{int(written[1]):02}:{written[2]}:{written[3]}{mark}{int(written[5]):02}"
            if self.label(frames := self.parse(plain)) == plain:
                return frames
        kind = "drop-frame timecode" if self.drop_frame else "timecode"
        raise ValueError(f"no frame has the {kind} {timecode} at {float(self.rate):.5g} frames a second.")

    def label(self, frames: int) -> str:
        nominal, dropped = round(self.rate), self._dropped
        tens, rest = divmod(frames, 600 * nominal - 9 * dropped)
        frames += dropped * (9 * tens + max(0, rest - dropped) // (60 * nominal - dropped))
        seconds, frame = divmod(frames, nominal)
        mark = ";" if self.drop_frame else ":"
        return f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{frame:02}"

    @property
    def _dropped(self) -> int:
        """How many numbers are left out at the start of each minute, except every tenth."""
        return round(self.rate) // 15 if self.drop_frame else 0
