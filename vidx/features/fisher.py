"""Fisher vectors of dense descriptors, kept as one bit a value: their signs rank almost as well as they do."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from vidx.features.extractor import Extractor, Model, Vectors
from vidx.features.picture import Picture

if TYPE_CHECKING:
    from vidx.features.dense import Grid

_KEYFRAMES, _SAMPLE = 400, 100_000
_SAMPLED_SQUARES = 600  # of each keyframe, so that a small index still fills most of the sample
# A square's height in the picture is one more dimension, as wide as the widest other. That does the work of a
# spatial pyramid at no cost in size (Sánchez, Perronnin and de Campos, 2012).
_HEIGHT_SPREADS = 3.0


class Fisher(Extractor):
    descriptor: Literal["gradient", "colour"] = "gradient"
    gaussians: int = Field(256, ge=4, le=1024, multiple_of=4)
    dimensions: int = Field(64, ge=8, le=96, multiple_of=8)  # after PCA

    values = "signs"
    after_extract: ClassVar[frozenset[str]] = frozenset({"gaussians", "dimensions"})

    @property
    def blocks(self) -> list[int]:
        return [2 * self.gaussians * self.dimensions]

    @property
    def sample_keyframes(self) -> int:
        return _KEYFRAMES

    def extract(self, picture: Picture) -> list["Grid"]:
        from vidx.features import dense

        return dense.gradients(picture) if self.descriptor == "gradient" else dense.colours(picture)

    def sample(self, extracted: list["Grid"]) -> np.ndarray:
        """Some descriptors, each followed by its height."""
        share = _SAMPLED_SQUARES / sum(np.prod(grid.shape) for grid in extracted)
        return np.concatenate([np.column_stack(batch) for grid in extracted for batch in grid.squares(share)]).astype(
            np.float16
        )

    def learn(self, samples: Sequence[np.ndarray]) -> Model:
        from vidx.features.mixture import Mixture

        pool = np.concatenate(samples)
        pool = pool[np.random.default_rng(0).permutation(len(pool))[:_SAMPLE]].astype(np.float32)
        descriptors, heights = np.ascontiguousarray(pool[:, :-1]), pool[:, -1]
        variances, axes = np.linalg.eigh(np.cov(descriptors.T, dtype=np.float32))
        projection = np.ascontiguousarray(axes[:, ::-1][:, : self.dimensions])
        height_scale = _HEIGHT_SPREADS * np.sqrt(abs(variances[-1]))
        model = {
            "projection": projection,
            "centre": descriptors.mean(axis=0) @ projection,
            "height_scale": height_scale,
        }
        return model | asdict(Mixture.fit(_project(descriptors, heights, model), self.gaussians))

    def encode(self, extracted: Sequence[list["Grid"]], model: Model) -> Vectors:
        from vidx.features.mixture import Mixture

        mixture = Mixture(model["priors"], model["means"], model["variances"])
        bits = np.empty((len(extracted), self.blocks[0] // 8), np.uint8)
        for row, grids in enumerate(extracted):
            bits[row] = np.packbits(
                mixture.fisher(_project(*batch, model) for grid in grids for batch in grid.squares()) > 0
            )
        return bits


def _project(descriptors: np.ndarray, heights: np.ndarray, model: Model) -> np.ndarray:
    points = descriptors @ model["projection"]
    points -= model["centre"]
    points[:, -1] = heights * model["height_scale"]
    return np.asarray(points)
