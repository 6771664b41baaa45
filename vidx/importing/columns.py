"""Which column of a file of vectors is used for what."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from vidx.errors import FileError
from vidx.importing.sources import Source
from vidx.labels import headers as label_headers
from vidx.labels.headers import TIMES, Headers, fold, names_other_unit, promises_timecodes

PLACES = ("shot_id", "master_id", "path", "video_id")
_MORE_SPELLINGS = {
    "master_id": ["mastershot", "mastershotid"],
    "path": ["videopath", "videofile", "videoname", "image", "imagepath", "imagefile", "imagename"],
    "video_id": ["videoid"],
    "time_s": ["t", "sec", "seconds", "ptstime"],
    "vector": [stem + end for stem in ("vector", "vec", "embedding", "emb", "feature", "feat") for end in ("", "s")],
}
SPELLINGS = {
    name: [*label_headers.SPELLINGS.get(name, ()), *_MORE_SPELLINGS.get(name, ())]
    for name in (*PLACES, *TIMES, "vector")
}
_ROW_NUMBER = re.compile(r"indexlevel\d+|index|unnamed\d+")  # as pandas names it
_MAY_BE_TIME = re.compile(r".*(time|frame|start|end|sec|pts|offset|tc).*")


@dataclass(frozen=True)
class Columns:
    named: dict[str, str]  # the file's header for each of vidx's names, other than `vector`
    vector: list[str]  # one column of lists, or a column for each dimension
    left: list[str]  # that the user has not asked to ignore
    doubtful: list[str]  # those of them that may say which part of a video a row is for

    def __str__(self) -> str:
        vector = repr(self.vector[0]) + (f" to {self.vector[-1]!r}" if len(self.vector) > 1 else "")
        used = [title if title == name else f"{title!r} as {name}" for name, title in self.named.items()]
        used.append("vector" if self.vector == ["vector"] else f"{vector} as vector")
        has_both = self.named.keys() & {"shot_id", "master_id"} and self.named.keys() & TIMES
        return ", ".join(used) + ("; times count only in rows without a shot's id" if has_both else "")


def choose_columns(source: Source, headers: Headers) -> Columns:
    if repeated := [title for title in source.schema.names if source.schema.names.count(title) > 1]:
        raise FileError(source.name, f"has two columns named {repeated[0]!r}. Remove or rename one.")
    kinds = {field.name: plain_type(field.type) for field in source.schema}
    claims: dict[str | None, list[str]] = defaultdict(list)
    for title, kind in kinds.items():
        name = headers.meaning(title)
        if name in TIMES and _is_number(kind) and names_other_unit(title):
            raise FileError(source.name, f"has {title!r} in another unit. Convert it to seconds, and rename it.")
        if headers.is_chosen(title):
            claims[name or "ignored"].append(title)
        else:
            claims[name if _suits(name, title, kind) else None].append(title)
    claims.pop("ignored", None)
    left, named = claims.pop(None, []), {}
    for name, rivals in claims.items():
        chosen = [title for title in rivals if headers.is_chosen(title)] or [t for t in rivals if t == name] or rivals
        if len(chosen) > 1:
            raise _two_columns(source, str(name), chosen)
        named[str(name)] = chosen[0]
        left += [title for title in rivals if title != chosen[0]]
    vector = [named.pop("vector")] if "vector" in named else _unnamed_vector(source, {t: kinds[t] for t in left})
    if len(vector) == 1 and not (is_list(kinds[vector[0]]) and _is_number(kinds[vector[0]].value_type)):
        raise FileError(source.name, f"has {kinds[vector[0]]} in {vector[0]!r}. Save one flat list of numbers a row.")
    if named.keys().isdisjoint(PLACES):
        how = "Add `shot_id`, `path` or `video_id`, or name your own column, as with --column path=HEADER."
        raise FileError(source.name, f"does not say which footage its rows are for. It has {listed([*kinds])}. {how}")
    left = [title for title in left if title not in vector]
    return Columns(named, vector, left, [title for title in left if _may_be_time(title, kinds[title])])


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Without the wrapping of a tensor or of a categorical column."""
    if isinstance(kind, pa.BaseExtensionType):
        return kind.storage_type
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType)


def listed(titles: Sequence[str]) -> str:
    return ", ".join(map(repr, titles[:12])) + (f" and {len(titles) - 12} more" if len(titles) > 12 else "")


def _is_number(kind: pa.DataType) -> bool:
    checks = pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean
    return any(check(kind) for check in checks)


def _suits(name: str | None, title: str, kind: pa.DataType) -> bool:
    """Whether a column holds what its header promises. One called `image` may hold the picture itself."""
    if name == "vector":
        return is_list(kind)
    if name in TIMES and (pa.types.is_timestamp(kind) or (_is_number(kind) and promises_timecodes(title))):
        return False
    return not (pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _may_be_time(title: str, kind: pa.DataType) -> bool:
    is_figures = _is_number(kind) or pa.types.is_temporal(kind) or is_list(kind)
    is_row_number = _ROW_NUMBER.fullmatch(fold(title)) and not (
        pa.types.is_floating(kind) or pa.types.is_temporal(kind)
    )
    return not is_row_number and bool(is_figures or _MAY_BE_TIME.fullmatch(fold(title)))


def _unnamed_vector(source: Source, kinds: dict[str, pa.DataType]) -> list[str]:
    """The only column of lists, or else the only run of numbered columns such as f0, f1 and f2."""
    lists = [title for title, kind in kinds.items() if is_list(kind)]
    runs: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for title, kind in kinds.items():
        if not is_list(kind) and (found := re.fullmatch(r"(.*?)(\d+)", title)):
            runs[found[1]].append((int(found[2]), title))
    numbered = [[title for _, title in sorted(run)] for run in runs.values() if len(run) > 1]
    # Beside a column of lists, a few numbered ones are more likely the corners of a box than a vector.
    numbered = [run for run in numbered if any(_is_number(kinds[t]) for t in run) and len(run) > (4 if lists else 1)]
    if len(lists) + len(numbered) > 1 and lists:
        raise _two_columns(source, "vector", [*lists, *(f"{run[0]} to {run[-1]}" for run in numbered)])
    if lists:
        return lists
    if len(numbered) != 1:
        has = listed([f"{field.name} ({field.type})" for field in source.schema])
        how = "Save each as a list of numbers, in a column named `vector`."
        raise FileError(source.name, f"has no column of vectors among {has}. {how}")
    if wrong := [title for title in numbered[0] if not _is_number(kinds[title])]:
        raise FileError(source.name, f"has {kinds[wrong[0]]} in {wrong[0]!r}. Save every dimension as numbers.")
    return numbered[0]


def _two_columns(source: Source, name: str, titles: Sequence[str]) -> FileError:
    how = f'Choose one, as with --column {name}="{titles[0]}".'
    return FileError(source.name, f"has several columns that could be `{name}`: {listed(titles)}. {how}")
