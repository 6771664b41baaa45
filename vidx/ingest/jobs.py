"""What a worker process does with one file, under a watchdog."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from vidx.ingest.sources import Source
from vidx.media.footage import Footage
from vidx.media.hashing import identify
from vidx.media.identity import Identity
from vidx.media.sequences import is_sequence
from vidx.workers import watchdog

TICK_S = 0.25


def identify_file(patience_s: float, source: Source) -> Identity:
    with _watched(patience_s, source, None) as advance:
        return identify(source.path, advance, source.earlier)


def analyse_file(patience_s: float, source: Source, threads: int, report: Path) -> Footage:
    from vidx.media.analysis import analyse

    with _watched(patience_s, source, report) as advance:
        return analyse(
            source.path,
            max_shot_s=source.max_shot_s,
            master_shots=source.master_shots,
            split_masters=source.split_masters,
            threads=threads,
            progress=advance,
        )


def decode_keyframes(
    patience_s: float, source: Source, times_s: Sequence[float]
) -> tuple[Identity, dict[float, bytes]]:
    from vidx.media.analysis import keyframes_at

    with _watched(patience_s, source, None) as advance:
        return identify(source.path, advance), keyframes_at(source.path, times_s, advance)


@contextmanager
def _watched(patience_s: float, source: Source, report: Path | None) -> Iterator[Callable[[float], None]]:
    """A progress callback that holds off the watchdog, and leaves the fraction done where the parent can see it."""
    last = time.monotonic()
    with watchdog(patience_s) as alive:

        def advance(fraction: float) -> None:
            nonlocal last
            if time.monotonic() - last > TICK_S:
                last = time.monotonic()
                alive()
                if report:
                    with suppress(OSError):  # a full index disk is no fault of this file
                        report.write_text(f"{min(max(fraction, 0), 1):.4f}")

        if not is_sequence(source.path):
            source.path.open("rb").close()  # a refusal here is no verdict on the content
        yield advance
