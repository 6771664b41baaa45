"""Labels in others' formats: TRECVID's `.ann`, VOC 2007 class files and VOC 2005 annotations."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vidx.errors import FileError
from vidx.formats.lines import excerpt, files_under, plain_name, read_lines, without_extension

log = logging.getLogger(__name__)

_KEYFRAME = re.compile(r"(?:.*[/\\])?(shot\d+_\d+)(?:_N?RKF(?:_\d+)?)?(?:\.\w+)?")
_ANN_LABELS = {"P": 1, "N": 0, "S": None}

_VOC2007_NAME = re.compile(r"(?:(.+)_)?(trainval|train|val|test)(?![a-z]).*", re.IGNORECASE)
_VOC2007_LINE = re.compile(r"([^\s,;]+)\s+([-+]?\d+)")
# These differ from TRECVID's judgments: here -1 is absent, and 0 means that only difficult instances are present.
_VOC2007_LABELS = {"1": 1, "+1": 1, "-1": 0, "0": None}

_VOC2005_CLASSES = ("bicycle", "car", "motorbike", "person")
_VOC2005_OBJECT = re.compile(r'"PAS([a-z]*)(\w*)"')


class Annotation(NamedTuple):
    source: Path
    line: int
    concept: str
    label: int  # 1 or 0
    video: str  # a file name or the end of a path, with or without its extension
    master_id: str | None  # It is None where the label covers the whole file.


_Reader = Callable[[Path], Iterator[Annotation]]


def is_annotations(path: Path) -> bool:
    """Whether this is a file, or a folder with files, that `read_annotations` reads."""
    return any(map(_reader, files_under(path))) if path.is_dir() else _reader(path) is not None


def read_annotations(paths: Sequence[Path]) -> Iterator[Annotation]:
    """One label for each concept and shot. Where a shot's keyframes or annotators disagree, a positive wins."""
    merged: dict[tuple[str, str, str | None], Annotation] = {}
    conflicts = set()
    for path in paths:
        for file, reader in _folder_readers(path) if path.is_dir() else [(path, _reader(path))]:
            if reader is None:
                raise FileError(file, "is not an .ann, VOC 2007 or VOC 2005 annotation file. Check the path.")
            for annotation in reader(file):
                key = annotation.concept.casefold(), without_extension(annotation.video), annotation.master_id
                if merged.setdefault(key, annotation).label != annotation.label:
                    conflicts.add(key)
                    if annotation.label:
                        merged[key] = annotation
    if conflicts:
        log.warning("Shots annotated both ways for one concept, and taken as positive: %d.", len(conflicts))
    return iter(merged.values())


def _reader(path: Path) -> _Reader | None:
    name = plain_name(path).lower()
    if name.endswith(".ann"):
        return _read_ann
    if not name.endswith(".txt"):
        return None
    _, first = next(read_lines(path), (0, ""))
    if first.startswith("Image filename"):
        return _read_voc2005
    if _VOC2007_LINE.fullmatch(first):
        return _read_voc2007
    if re.fullmatch(r"[\d_]+", first) and _VOC2007_NAME.fullmatch(name):
        return _refuse_split_list
    fields = first.split()
    return _read_ann if len(fields) == 6 and fields[5] in _ANN_LABELS and "RKF" in fields[4] else None


def _folder_readers(folder: Path) -> Sequence[tuple[Path, _Reader | None]]:
    found = [(file, reader) for file in files_under(folder) if (reader := _reader(file))]
    found = [(file, reader) for file, reader in found if reader is not _refuse_split_list]
    if not found:
        raise FileError(folder, "holds no .ann, VOC 2007 or VOC 2005 annotation files. Check the path.")
    splits = {_voc2007_name(file)[1] for file, reader in found if reader is _read_voc2007}
    if "test" in splits and len(splits) > 1:
        problem = "holds both test and training labels. Name the files of one split, such as *_trainval.txt."
        raise FileError(folder, problem)
    return found


def _read_ann(path: Path) -> Iterator[Annotation]:
    number = 0
    for number, line in read_lines(path):
        fields = line.split()
        if len(fields) != 6:
            problem = f"has {len(fields)} fields. Give 6: tool, site, concept, video, keyframe, and P, N or S."
            raise FileError(path, problem, number)
        _, _, concept, video, keyframe, judgment = fields
        if not (shot := _KEYFRAME.fullmatch(keyframe)):
            raise FileError(path, f"{excerpt(keyframe)} is no keyframe. Write it like shot12_3_RKF.", number)
        if judgment.upper() not in _ANN_LABELS:
            raise FileError(path, f"{excerpt(judgment)} is no judgment. Write P, N or S.", number)
        if (label := _ANN_LABELS[judgment.upper()]) is not None:
            yield Annotation(path, number, concept, label, video, shot[1])
    if not number:
        raise FileError(path, "holds no annotations. Copy it again, or remove it.", 1)


def _voc2007_name(path: Path) -> tuple[str, str | None]:
    """The class and the split that a file is named after."""
    stem = without_extension(plain_name(path))
    named = _VOC2007_NAME.fullmatch(stem)
    return (named[1], named[2].lower()) if named and named[1] else (stem, None)


def _read_voc2007(path: Path) -> Iterator[Annotation]:
    concept, _ = _voc2007_name(path)
    for number, line in read_lines(path):
        fields = line.split()
        if len(fields) != 2 or fields[1] not in _VOC2007_LABELS:
            problem = (
                f"{excerpt(line)} is no VOC label. Give an image id, then 1 (present), -1 (absent) or 0 (difficult)."
            )
            raise FileError(path, problem, number)
        if (label := _VOC2007_LABELS[fields[1]]) is not None:
            yield Annotation(path, number, concept, label, fields[0], None)


def _refuse_split_list(path: Path) -> Iterator[Annotation]:
    raise FileError(path, f"lists images without labels. Give the class files instead, such as car_{path.name}.")


def _read_voc2005(path: Path) -> Iterator[Annotation]:
    """The challenge's four classes. As in the challenge, an image that lists no object of a class is a negative."""
    entries = {line.partition(":")[0].strip(): (number, line.partition(":")[2]) for number, line in read_lines(path)}
    number, image = entries.get("Image filename", (1, ""))
    # Copies of the data set keep the folders below PNGImages, but seldom those above it.
    image = str(PurePosixPath(image.strip(' \t"').replace("\\", "/"))).rpartition("PNGImages/")[2]
    if image in ("", ".") or "Objects with ground truth" not in entries:
        raise FileError(path, 'needs an "Image filename" and "Objects with ground truth". Copy it again.', number)
    number, listing = entries["Objects with ground truth"]
    if not listing.rstrip().endswith("}"):
        raise FileError(path, "has a list of objects that is cut short. Copy the file again.", number)
    objects = _VOC2005_OBJECT.findall(listing)
    for concept in _VOC2005_CLASSES:
        views = {view for name, view in objects if name == concept}
        # A part of a car is neither a car nor the absence of one.
        if views != {"Part"}:
            yield Annotation(path, number, concept, int(bool(views)), without_extension(image), None)
