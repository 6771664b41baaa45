"""Features for an experiment's shots. Each step is done once, however many cells need it."""

import logging
import pickle
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from vidx.arrays import read_arrays
from vidx.derive.features import from_stored
from vidx.errors import VidxError
from vidx.experiments.cache import digest, is_kept, keep
from vidx.experiments.split import Split
from vidx.features.describing import describe, stack
from vidx.features.extractor import Extractor, Step, Vectors, rows_with_values
from vidx.features.imported import Imported
from vidx.features.picture import Picture
from vidx.progress import progress_bar
from vidx.store.readers import read_keyframes
from vidx.workers import Workers, in_order

log = logging.getLogger(__name__)

T = TypeVar("T")

_SHOTS_A_FILE, _SHOTS_A_READ = 32, 4096


def step_key(extractor: Extractor, step: Step) -> str:
    return digest(extractor.settings_for(step))


class Features:
    """Models stay in `cache`. Keypoints and vectors are large, and stay in `scratch` for this run only."""

    def __init__(self, split: Split, wanted: Sequence[Extractor], workers: Workers, cache: Path, scratch: Path) -> None:
        self._split, self._workers, self._cache, self._scratch = split, workers, cache, scratch
        self._waiting = {step_key(part, "encode"): part for extractor in wanted for part in extractor.parts()}

    def vectors(self, extractor: Extractor) -> Vectors:
        """A row for each of the split's shots."""
        parts = []
        for part in extractor.parts():
            if step_key(part, "encode") in self._waiting:
                self._encode(part)
            parts.append(_load(self._scratch / f"{step_key(part, 'encode')}.vectors"))
        return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")

    def _encode(self, extractor: Extractor) -> None:
        """This extractor, and with it those that differ only in how they use its model."""
        alike = {
            key: each for key, each in self._waiting.items() if step_key(each, "learn") == step_key(extractor, "learn")
        }
        if extractor.source != "keyframes":
            done = [[self._from_stored(extractor)]]
        elif extractor.uses_all_cores:
            done = [[describe(jpegs, {"": (extractor, None)}, self._workers)[""]] for jpegs in self._jpegs()]
        else:
            files = self._extracted(extractor)
            model = self._model(extractor, files)
            jobs = ((file, list(alike.values()), model) for file in files)
            done = self._run("Encoding", _encode_file, jobs, len(files))
        for number, key in enumerate(alike):
            _save(self._scratch / f"{key}.vectors", stack([row[number] for row in done]))
            del self._waiting[key]
        if all(step_key(other, "extract") != step_key(extractor, "extract") for other in self._waiting.values()):
            shutil.rmtree(self._scratch / step_key(extractor, "extract"), ignore_errors=True)

    def _extracted(self, extractor: Extractor) -> list[Path]:
        folder = self._scratch / step_key(extractor, "extract")
        files = [folder / str(start) for start in range(0, len(self._split.shots), _SHOTS_A_FILE)]
        if not folder.exists():
            folder.mkdir()
            chunks = (
                jpegs[at : at + _SHOTS_A_FILE] for jpegs in self._jpegs() for at in range(0, len(jpegs), _SHOTS_A_FILE)
            )
            jobs = ((chunk, extractor, file) for chunk, file in zip(chunks, files, strict=True))
            self._run("Describing keyframes", _extract_file, jobs, len(files))
        return files

    def _model(self, extractor: Extractor, files: list[Path]) -> Path:
        """Learned from the training side alone."""
        path = self._cache / f"model-{digest(self._split.training_key, step_key(extractor, 'learn'))}.npz"
        if not is_kept(path):
            count = min(extractor.sample_keyframes, self._split.training)
            samples = [extractor.sample(each) for file in files[: -(-count // _SHOTS_A_FILE)] for each in _load(file)]
            keep(path, extractor.learn(samples[:count]))
        return path

    def _from_stored(self, extractor: Extractor) -> Vectors:
        if extractor.takes_signatures:
            self._require_measures()
        vectors = stack(list(from_stored(self._split.snapshot, extractor, self._split.shots)))
        if isinstance(extractor, Imported) and extractor.given:
            _report_lacking(extractor.given.channel, *np.split(rows_with_values(vectors), [self._split.training]))
        return vectors

    def _require_measures(self) -> None:
        """Taking unmeasured videos for stills would pass for a finding that motion is of no use."""
        snapshot, shot_ids = self._split.snapshot, self._split.shots["shot_id"].to_pylist()
        query = """
            SELECT count(DISTINCT video_id) FROM shots ANTI JOIN shot_measures USING (shot_id)
            JOIN videos USING (video_id)
            WHERE frame_rate IS NOT NULL AND shot_id IN (SELECT unnest(?))
        """
        if videos := snapshot.rows(query, shot_ids)[0][0]:
            raise VidxError(
                f"The motion of {videos} of these videos is not measured yet. Run `vidx ingest --relearn` with their "
                "files connected, or leave the motion channel out of the experiment."
            )

    def _jpegs(self) -> Iterator[list[bytes]]:
        shot_ids = self._split.shots["shot_id"].to_pylist()
        for start in range(0, len(shot_ids), _SHOTS_A_READ):
            found = read_keyframes(self._split.snapshot.connection, wanted := shot_ids[start : start + _SHOTS_A_READ])
            yield [found[shot_id] for shot_id in wanted]

    def _run(self, what: str, job: Callable[..., T], jobs: Iterable[tuple[Any, ...]], count: int) -> list[T]:
        done = []
        with progress_bar(what, count) as bar:
            for result in in_order(self._workers, job, jobs, 2 * self._workers.jobs):
                done.append(result)
                bar.update()
        return done


def _report_lacking(channel: str, training: np.ndarray, test: np.ndarray) -> None:
    """Gaps in an import would pass for a finding that its features are poor. The arrays say which shots have it."""
    lacking = f"{np.sum(~training)} of {len(training)} training shots and {np.sum(~test)} of {len(test)} test shots"
    if not training.any() or not test.any():
        raise VidxError(f"Channel {channel} has no vectors for {lacking}. Import them, or leave the channel out.")
    if not training.all() or not test.all():
        log.warning("Channel %s has no vectors for %s. On that channel alone, such shots rank last.", channel, lacking)


def _extract_file(jpegs: Sequence[bytes], extractor: Extractor, file: Path) -> None:
    _save(file, [extractor.extract(Picture.from_jpeg(jpeg)) for jpeg in jpegs])


def _encode_file(file: Path, extractors: Sequence[Extractor], model: Path) -> list[Vectors]:
    return extractors[0].encode_each(extractors, _load(file), read_arrays(model))


# Only this run writes and reads these files.
def _save(path: Path, value: Any) -> None:
    path.write_bytes(pickle.dumps(value))


def _load(path: Path) -> Any:
    return pickle.loads(path.read_bytes())
