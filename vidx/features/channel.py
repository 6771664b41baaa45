"""What every channel has: settings, three steps from pictures to vectors, and a kernel."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from vidx.features.picture import Picture

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Kernel = Literal["linear", "intersection", "gaussian", "laplacian", "sublinear", "chi2"]
Fusion = Literal["average", "learned"]
Step = Literal["extract", "learn", "encode"]
Storage = Literal["dense", "sparse", "bits"]
Model = dict[str, np.ndarray]
Vectors: TypeAlias = "np.ndarray | csr_array"  # a row for each picture: float32, or bits packed in uint8


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Channel(Settings):
    """`extract` needs only the picture, `learn` fits a model to a sample, and `encode` applies that model."""

    kind: str
    kernel: Kernel = "gaussian"
    learner: Literal["svm", "ridge"] = "svm"
    c: float = Field(2.0, gt=0, le=1e6)
    rho: float = Field(1.0, gt=0, le=1e6)  # in units of 1 / the mean distance between training shots
    tune: bool = False  # refine ρ and C by cross-validation
    weight: float = Field(1.0, gt=0, le=1e6)  # against the other channels, where learned fusion starts from

    storage: ClassVar[Storage] = "dense"
    uses_all_cores: ClassVar[bool] = False  # and so runs once, not in every worker
    standardise: ClassVar[bool] = False  # give every dimension the same spread before comparing
    # Settings that can change without a new `extract`, and without a new `learn`.
    after_extract: ClassVar[frozenset[str]] = frozenset()
    after_learn: ClassVar[frozenset[str]] = frozenset()

    @property
    @abstractmethod
    def blocks(self) -> list[int]:
        """The length of each run of dimensions that the kernel compares on its own."""

    @property
    def sample_keyframes(self) -> int:
        """How many keyframes to learn from: none, if the channel has nothing to learn."""
        return 0

    def resolved(self, folder: Path) -> Self:
        """These settings, with the files that they name checked, and found from the profile's folder."""
        return self

    @abstractmethod
    def extract(self, picture: Picture) -> Any: ...

    def sample(self, extracted: Any) -> Any:
        """What `learn` needs of one picture."""
        return extracted

    def learn(self, samples: Sequence[Any]) -> Model:
        return {}

    def encode(self, extracted: Sequence[Any], model: Model) -> Vectors:
        return np.array(extracted, np.float32).reshape(len(extracted), sum(self.blocks))

    @classmethod
    def encode_each(cls, channels: Sequence[Self], extracted: Sequence[Any], model: Model) -> list[Vectors]:
        """`encode` for channels that differ only in their `after_learn` settings, and may share the work."""
        return [channel.encode(extracted, model) for channel in channels]

    def parts(self) -> list[Self]:
        """A channel for each block, whose vectors side by side are this one's."""
        return [self]

    def settings_for(self, step: Step) -> dict[str, Any]:
        """The settings that the result of a step depends on."""
        unused = {"extract": self.after_extract | self.after_learn, "learn": self.after_learn, "encode": frozenset()}
        return self.model_dump(mode="json", exclude={"kernel", "learner", "c", "rho", "tune", "weight", *unused[step]})


class SignedChannel(Channel):
    """A channel with negative values, which the histogram kernels cannot take."""

    kernel: Literal["linear", "gaussian", "laplacian", "sublinear"] = "gaussian"
