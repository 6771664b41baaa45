"""What every kind of feature has: settings, and three steps from pictures to vectors."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self, TypeAlias

import numpy as np

from vidx.features.picture import Picture
from vidx.settings import Settings

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# What the numbers of a vector are, which decides how vectors can be compared. Moments differ in sign and in scale.
Values = Literal["histogram", "positions", "moments", "signs", "direction"]
# What a channel is made from. Unless that is keyframes, `encode` is given what the index has stored for each shot.
Source = Literal["keyframes", "signatures", "imported"]
Step = Literal["extract", "learn", "encode"]
Model = dict[str, np.ndarray]
Vectors: TypeAlias = "np.ndarray | csr_array"  # a row for each picture: float32, or bits packed in uint8


def rows_with_values(vectors: Vectors) -> np.ndarray:
    """Which shots have a partial channel."""
    return np.asarray(vectors.any(axis=1))


class TextEncoder(Protocol):
    @property
    def offset(self) -> float: ...

    def directions(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text. Its product with a picture's vector, plus `offset`, is the log odds of a match."""


class Extractor(Settings):
    """`extract` needs only the picture, `learn` fits a model to a sample, and `encode` applies that model."""

    kind: str

    values: ClassVar[Values]
    is_partial: ClassVar[bool] = False  # if so, a dense row of zeros stands for a shot that lacks the channel
    source: ClassVar[Source] = "keyframes"
    # Settings that can change without a new `extract`, and without a new `learn`.
    after_extract: ClassVar[frozenset[str]] = frozenset()
    after_learn: ClassVar[frozenset[str]] = frozenset()
    filled_in: ClassVar[frozenset[str]] = frozenset()  # settings that `resolved` chooses, unless a profile has them

    @property
    @abstractmethod
    def blocks(self) -> list[int]:
        """The length of each run of dimensions that the kernel compares on its own."""

    @property
    def width(self) -> int:
        return sum(self.blocks)

    @property
    def takes_signatures(self) -> bool:
        """If so, the shots' motion must have been measured."""
        return self.source == "signatures"

    @property
    def uses_all_cores(self) -> bool:
        """If so, it runs once on this machine, and not in each of its workers."""
        return False

    @property
    def text_encoder(self) -> TextEncoder | None:
        """What places words among these vectors, if anything can."""
        return None

    @property
    def sample_keyframes(self) -> int:
        """How many keyframes to learn from: none, if it has nothing to learn."""
        return 0

    def resolved(self, folder: Path, built: Self | None = None) -> Self:
        """These settings, with the files that they name checked, and found from the profile's folder.

        `built` is the index's own channel of this name and kind. What these settings leave open stays as it is there.
        """
        return self

    @abstractmethod
    def extract(self, picture: Picture) -> Any: ...

    def sample(self, extracted: Any) -> Any:
        """What `learn` needs of one picture."""
        return extracted

    def learn(self, samples: Sequence[Any]) -> Model:
        return {}

    def encode(self, extracted: Sequence[Any], model: Model) -> Vectors:
        return np.array(extracted, np.float32).reshape(len(extracted), self.width)

    @classmethod
    def encode_each(cls, extractors: Sequence[Self], extracted: Sequence[Any], model: Model) -> list[Vectors]:
        """`encode` for extractors that differ only in their `after_learn` settings, and may share the work."""
        return [extractor.encode(extracted, model) for extractor in extractors]

    def parts(self) -> list[Self]:
        """An extractor for each block, whose vectors side by side are this one's."""
        return [self]

    def settings_for(self, step: Step) -> dict[str, Any]:
        """The settings that the result of a step depends on."""
        unused = {"extract": self.after_extract | self.after_learn, "learn": self.after_learn, "encode": frozenset()}
        return self.model_dump(mode="json", exclude=set(unused[step]))
