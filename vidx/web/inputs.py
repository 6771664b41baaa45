"""What requests may hold. Anything else is refused before it reaches the index."""

from typing import Annotated, Literal, Self, TypeVar

from flask import request
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from vidx.errors import UsageError
from vidx.search.query import CLAUSES
from vidx.text import tidy

MAX_RESULTS = 100_000
MAX_CLAUSES = 32  # of one kind
MAX_UPLOAD_BYTES = 2**25
MAX_JSON_BYTES = 2**22

Top = Annotated[int, Field(ge=1, le=MAX_RESULTS)]
Name = Annotated[str, Field(min_length=1, max_length=1000)]
ConceptName = Annotated[Name, AfterValidator(tidy)]
ShotId = Annotated[str, Field(pattern=r"^shot\d+_\d+$")]
V = TypeVar("V")
Several = Annotated[
    list[V],
    Field(max_length=MAX_CLAUSES),
    BeforeValidator(lambda given: given if isinstance(given, list) else [] if given is None else [given]),
]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Search(Input):
    """Any other field is a clause that takes words."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Several[Name]]

    concept: Several[ConceptName] = []
    like: Several[ShotId] = []  # never a path on the server
    picture: Several[Name] = []
    cluster: Annotated[int, Field(ge=0)] | None = None
    top: Top = 200
    collection: Name | None = None
    all_shots: bool = False

    @model_validator(mode="after")
    def _known(self) -> Self:
        if unknown := self.__pydantic_extra__.keys() - CLAUSES.keys():
            raise UsageError(f"{min(unknown)}: a search has no such field.")
        if self.cluster is None and not any([self.concept, self.like, self.picture, *self.__pydantic_extra__.values()]):
            raise UsageError(f"Give one of: {', '.join(CLAUSES)}, picture, cluster.")
        return self


class Videos(Input):
    name: str = ""
    top: Top = 1000


class Query(Input):
    query: Annotated[str, Field(max_length=100_000)]
    variables: dict[str, str] = {}


class Concept(Input):
    concept: ConceptName


class Round(Concept):
    suggest: Annotated[int, Field(ge=0, le=100)] = 12
    top: Top = 200
    skip: list[Name] = []


class Labels(Concept):
    labels: Annotated[dict[Name, Literal[0, 1]], Field(min_length=1, max_length=10_000)]


class Undo(Concept):
    receipt: tuple[Annotated[int, Field(ge=0, lt=2**62)], Annotated[int, Field(ge=0, lt=2**62)]]


class Export(Input):
    kind: Literal["clips", "sheet", "otio", "edl", "csv", "json", "parquet", "labels"]
    search: Search | None = None
    sql: Query | None = None
    shots: Annotated[list[Name], Field(min_length=1, max_length=MAX_RESULTS)] | None = None
    concepts: list[Name] = []
    top: Top | None = None
    name: Name = "vidx"


T = TypeVar("T", bound=Input)


def read(model: type[T]) -> T:
    """From the query string of a GET, and otherwise from a JSON body."""
    try:
        if request.method in ("GET", "HEAD"):
            return model.model_validate({name: own if own[1:] else own[0] for name, own in request.args.lists()})
        if not request.is_json:
            raise UsageError("Send the request as application/json.")
        request.max_content_length = MAX_JSON_BYTES
        return model.model_validate_json(request.get_data())
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(key for key in first["loc"] if isinstance(key, str))
        raise UsageError(f"{field or 'The request'}: {first['msg']}.") from error
