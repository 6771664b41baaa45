"""The catalog: which files an index consists of, what it has learned, and the numbers that it has given out."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

FORMAT = 2


@dataclass(frozen=True)
class StoredFile:
    name: str
    bytes: int
    checksum: str


@dataclass(frozen=True)
class Part(StoredFile):
    """A Parquet file that holds some rows of one table."""

    table: str
    rows: int
    key: str | None = None  # the concept or channel version of all its rows, if it was set apart for one
    format: int = 1  # that it was written in; format 1 did not record it


@dataclass(frozen=True)
class ChannelState:
    name: str
    version: str  # of its features: rows of two versions never meet
    settings: dict[str, Any]
    model: StoredFile | None  # what it learned from keyframes, such as a vocabulary
    learned_from: int  # how many shots the index had then
    frozen: bool
    training: dict[str, Any] | None = None  # the profile's settings that its detectors were trained with
    is_partial: bool = False  # as its extractor says, for SQL, which must not wait for the extractors to load

    @property
    def is_outdated(self) -> bool:
        """Whether shots have been measured since it was built, which marks it as outgrown from the start."""
        return not self.frozen and not self.learned_from


@dataclass
class Catalog:
    """Only a commit's copy may be changed."""

    vidx_format: int = FORMAT
    generation: int = 0
    next_video_id: int = 1
    next_label: int = 1
    next_import: int = 1
    excludes: list[str] = field(default_factory=list)  # the patterns of paths that ingest leaves out
    profile: dict[str, Any] | None = None
    measures_all: bool = True  # format 1 has no shot measures, and its videos are read again only on request
    channels: dict[str, ChannelState] = field(default_factory=dict)
    drafts: dict[str, ChannelState] = field(default_factory=dict)  # channels being built, which queries do not see
    detectors: dict[str, dict[str, StoredFile]] = field(default_factory=dict)  # by concept, then channel
    trained_to: dict[str, int] = field(default_factory=dict)  # by concept: the first label that training has not seen
    replaced: list[int] = field(default_factory=list)  # video ids
    parts: list[Part] = field(default_factory=list)
    superseded: dict[str, float] = field(default_factory=dict)  # files kept for running queries, and since when

    @classmethod
    def from_json(cls, held: Mapping[str, Any]) -> Self:
        """Raises KeyError, TypeError or AttributeError if anything essential is missing."""

        def states(name: str) -> dict[str, ChannelState]:
            return {
                key: ChannelState(**state | {"model": state["model"] and StoredFile(**state["model"])})
                for key, state in held[name].items()
            }

        essential = {name: held[name] for name in ("generation", "next_video_id", "next_label", "replaced")}
        catalog = cls(
            **{"measures_all": False, **held, **essential, "channels": states("channels"), "drafts": states("drafts")}
        )
        catalog.parts = [Part(**part) for part in held["parts"]]
        catalog.detectors = {
            concept: {channel: StoredFile(**file) for channel, file in files.items()}
            for concept, files in held["detectors"].items()
        }
        return catalog

    def to_json(self) -> str:
        return json.dumps(self, default=vars)

    def channel_versions(self) -> dict[str, ChannelState]:
        """The channels and drafts, by version."""
        return {state.version: state for state in [*self.drafts.values(), *self.channels.values()]}

    def imported(self) -> dict[str, dict[str, Any]]:
        """For each channel that vectors were imported to, its setting `given`, which describes them."""
        tables = (self.profile or {}).get("channels", {})
        return {name: table["given"] for name, table in tables.items() if table.get("given")}

    def unbuilt_imports(self) -> list[str]:
        """The channels whose features and detectors have not yet followed an import or a removal."""
        if not any(part.table == "shots" for part in self.parts):  # the next ingest builds them
            return []
        wanted, built = self.imported(), {name: state.settings.get("given") for name, state in self.channels.items()}
        return sorted(name for name in {*wanted, *built} if wanted.get(name) != built.get(name))

    def live_files(self) -> dict[str, StoredFile]:
        models = [state.model for state in self.channel_versions().values()]
        detectors = [file for by_channel in self.detectors.values() for file in by_channel.values()]
        return {file.name: file for file in [*self.parts, *models, *detectors] if file}

    def new_video_id(self) -> int:
        self.next_video_id += 1
        return self.next_video_id - 1

    def new_import(self, labels: int) -> tuple[int, range]:
        """The number of an import, and the sequence numbers of its labels."""
        self.next_import, self.next_label = self.next_import + 1, self.next_label + labels
        return self.next_import - 1, range(self.next_label - labels, self.next_label)

    def configure(self, profile: dict[str, Any], excludes: list[str]) -> None:
        self.profile, self.excludes = profile, excludes

    def set_replaced(self, changes: Mapping[int, bool]) -> None:
        kept = set(self.replaced) - changes.keys()
        self.replaced = sorted(kept | {video_id for video_id, is_replaced in changes.items() if is_replaced})

    def set_detectors(self, concept: str, files: dict[str, StoredFile], trained_to: int) -> None:
        self.detectors[concept], self.trained_to[concept] = files, trained_to

    def has_seen(self, concept: str, sequence: int) -> bool:
        """Whether a concept was trained after this label was given, and has lost no label since."""
        return sequence < self.trained_to.get(concept, self.next_label)

    def outdate(self, concepts: Iterable[str]) -> None:
        """Record that these concepts have lost labels, so that `vidx status` calls for training them again."""
        self.trained_to |= dict.fromkeys(self.detectors.keys() & concepts, 0)

    def rename_detectors(self, old: str, new: str, rewritten: Mapping[StoredFile, StoredFile]) -> None:
        self.set_detectors(new, self.detectors.pop(old), self.trained_to.pop(old, self.next_label))
        for files in self.detectors.values():
            files |= {channel: rewritten.get(file, file) for channel, file in files.items()}
