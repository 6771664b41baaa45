"""Which column of a labels file is used for what."""

from collections.abc import Sequence

from vidx.errors import FileError
from vidx.labels.headers import NAMES, TIMES, Headers, names_other_unit, promises_timecodes
from vidx.labels.sheets import Column, Sheet
from vidx.labels.unknown_columns import refuse_meaningful


def choose_columns(sheet: Sheet, headers: Headers) -> tuple[dict[str, Column], str]:
    """The cells of each of vidx's columns, empty where the sheet lacks it; and which were used, in words."""
    cells: list[Column] = list(zip(*(row for _, row in sheet.rows), strict=True))
    places, unknown = _places(sheet, cells, headers)
    used = {name: cells[places[name]] if name in places else ("",) * len(sheet.rows) for name in NAMES}
    if unknown:
        refuse_meaningful(sheet, {at: cells[at] for at in unknown}, used)
    by_id = all(used["shot_id"]) or all(used["master_id"])
    names = {at: name for name, at in places.items() if not (by_id and name in TIMES)}
    lines = {line for line, _ in sheet.rows} if sheet.doubts else set()
    for (line, at), doubt in sorted(sheet.doubts.items()):
        if at in names and line in lines:
            raise FileError(sheet.place, f"the cell under {sheet.header[at]!r} {doubt}", line)
    titles = {at: title for at, title in enumerate(sheet.header) if any(cells[at]) or title != f"column {at + 1}"}
    taken = [
        title if title == names[at] else f"{title!r} as {names[at]}" for at, title in titles.items() if at in names
    ]
    left = [repr(title) for at, title in titles.items() if at not in names]
    return used, f"used {', '.join(taken)}; left {', '.join(left) or 'none'}"


def _places(sheet: Sheet, cells: Sequence[Column], headers: Headers) -> tuple[dict[str, int], list[int]]:
    """Where each of vidx's columns is, and where the columns are whose meaning nobody has stated."""
    claims: dict[str | None, list[int]] = {}
    for at, title in enumerate(sheet.header):
        name = headers.meaning(title)
        has_bare_numbers = name in TIMES and any(cell and ":" not in cell and ";" not in cell for cell in cells[at])
        if has_bare_numbers and names_other_unit(title):
            raise FileError(sheet.place, f"has {title!r} in another unit. Convert it to seconds, and rename it.")
        # Under a header such as TC In, a bare number may count frames.
        if has_bare_numbers and promises_timecodes(title) and not headers.is_chosen(title):
            name = None
        if name or not headers.is_chosen(title):
            claims.setdefault(name, []).append(at)
    places = {}
    for name, rivals in claims.items():
        if name:
            rivals = [at for at in rivals if headers.is_chosen(sheet.header[at])] or rivals
            places[name], *others = [at for at in rivals if any(cells[at])] or rivals
            if differing := [at for at in others if cells[at] != cells[places[name]]]:
                one, other = sheet.header[places[name]], sheet.header[differing[0]]
                how = "Remove one" if one == other else f'Choose one, as with --column {name}="{one}", or remove one'
                raise FileError(sheet.place, f"has two `{name}` columns, {one!r} and {other!r}. {how}.", sheet.line)
    return places, claims.get(None, [])
