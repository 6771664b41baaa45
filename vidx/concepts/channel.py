"""A channel: an extractor, and the settings by which concepts are learned from its vectors."""

from typing import Any, Literal

from pydantic import Field, model_serializer

from vidx.features.extractor import Extractor, Values
from vidx.settings import Settings

Kernel = Literal["linear", "intersection", "gaussian", "laplacian", "sublinear", "chi2"]
Fusion = Literal["average", "learned"]


class Learning(Settings):
    kernel: Kernel = "chi2"
    learner: Literal["svm", "ridge"] = "svm"
    c: float = Field(2.0, gt=0, le=1e6)
    rho: float = Field(1.0, gt=0, le=1e6)  # in units of 1 / the mean distance between training shots
    tune: bool = False  # refine ρ and C by cross-validation
    weight: float = Field(1.0, gt=0, le=1e6)  # where learned fusion starts; a partial channel's is against all others


class _OfPositions(Learning):
    kernel: Kernel = "laplacian"


class _OfMoments(Learning):
    """The histogram kernels cannot take negative values."""

    kernel: Literal["linear", "gaussian", "laplacian", "sublinear"] = "gaussian"


class _OfSigns(Learning):
    kernel: Literal["linear", "gaussian"] = "linear"


class _OfDirections(Learning):
    kernel: Literal["linear"] = "linear"
    learner: Literal["svm", "ridge"] = "ridge"


# The kernels that each kind of vector can take, and the one that suits it best.
LEARNING: dict[Values, type[Learning]] = {
    "histogram": Learning,
    "positions": _OfPositions,
    "moments": _OfMoments,
    "signs": _OfSigns,
    "direction": _OfDirections,
}


class Channel(Settings):
    extractor: Extractor
    learning: Learning

    @model_serializer
    def _as_one_table(self) -> dict[str, Any]:
        return self.extractor.model_dump(mode="json") | self.learning.model_dump(mode="json")
