import re
import shutil
import zipfile
from datetime import date, time, timedelta

import openpyxl
import pytest

import vidx
from tests.labels.six_shots import ingest, labelled, write_six_shots
from vidx.errors import FileError
from vidx.labels.headers import Headers
from vidx.labels.table import read_tables
from vidx.labels.workbook import MAX_UNPACKED_BYTES

HEADER = ["path", "start_s", "end_s", "concept", "label"]
ROWS = [["a.mp4", 83, 90.5, "boat", 1], ["a.mp4", 0, 2, "sea", 0]]


def save(path, *sheets, change=None, markup=()):
    """`change(sheet)` edits the first sheet, and `markup` lists replacements in its XML."""
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Day {number + 1}") if number else book.active
        for row in rows:
            sheet.append(row)
    if change:
        change(book.active)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for old, new in markup:
        parts["xl/worksheets/sheet1.xml"], count = re.subn(old, new, parts["xl/worksheets/sheet1.xml"], count=1)
        assert count
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def read(tmp_path):
    def given(*sheets, **options):
        rows = read_tables([save(tmp_path / "labels.xlsx", *sheets, **options)], Headers())
        return [[row.path, *row.span, row.concept, row.label] for row in rows]

    return given


def typed(place, value, number_format="General"):
    def change(sheet):
        sheet[place], sheet[place].number_format = value, number_format

    return change


@pytest.mark.parametrize(
    "change",
    [
        None,
        typed("B2", "1:23", "@"),
        typed("B2", time(0, 1, 23), "h:mm:ss"),
        typed("B2", time(1, 23), "h:mm"),
        typed("C2", time(0, 1, 30, 500_000), "mm:ss.0"),
        typed("C2", timedelta(seconds=90.5), "[h]:mm:ss"),
        typed("E2", True),
        typed("E3", False),
        typed("XFD900", None, "0.00"),
        lambda sheet: sheet.merge_cells("A2:A3"),
        lambda sheet: (sheet.insert_rows(1, 2), typed("A1", "Harbour")(sheet), sheet.merge_cells("A1:E1")),
        lambda sheet: sheet.insert_cols(1, 2),
        lambda sheet: [typed(*cell)(sheet) for cell in [("F1", "notes"), ("F2", "=1+1"), ("F3", date(2024, 1, 2))]],
    ],
)
def test_a_workbook_as_people_save_it_reads_like_a_clean_file(read, change):
    assert read([HEADER, *ROWS], change=change) == ROWS


def test_wrong_stated_dimensions_lose_no_row(read):
    assert read([HEADER, *ROWS], markup=[(rb'<dimension ref="[^"]*"', b'<dimension ref="A1:B2"')]) == ROWS


def test_a_formula_gives_its_saved_result(read):
    markup = [(rb"<v ?/>|<v></v>", b"<v>90.5</v>")]
    assert read([HEADER, *ROWS], change=typed("C2", "=B2+7.5"), markup=markup) == ROWS


def test_a_formula_whose_result_is_empty_text_is_an_empty_cell(read):
    markup = [(b'<c r="A4"', b'<c r="A4" t="str"')]
    assert read([HEADER, *ROWS, ['=IF(B4="","",A3)']], markup=markup) == ROWS


def test_a_zero_in_place_of_a_result_is_not_believed(read):
    with pytest.raises(FileError, match=r"line 2: .*no saved result"):
        read([HEADER, *ROWS], change=typed("E2", "=2-1"), markup=[(rb"<v ?/>|<v></v>", b"<v>0</v>")])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (typed("E2", "=2-1"), "'label' is a formula with no saved result"),
        (typed("D2", date(2024, 1, 2), "d-mmm"), "'concept' holds a date"),
        (typed("D2", "#N/A"), "holds the error #N/A"),
        (typed("B2", time(0, 1, 23), "h:mm"), "shows only a part"),
        (typed("B2", time(1, 23), "mm:ss"), "shows only a part"),
        (typed("D2", '"'), "ditto mark"),
    ],
)
def test_a_cell_that_cannot_be_trusted_is_refused_with_its_line(read, change, message):
    with pytest.raises(FileError, match=f"line 2: .*{message}"):
        read([HEADER, *ROWS], change=change)


def test_hidden_rows_and_times_taken_for_hours_are_reported(read, caplog):
    def change(sheet):
        sheet.row_dimensions[3].hidden = True
        typed("B2", time(1, 23), "h:mm")(sheet)

    assert read([HEADER, *ROWS], change=change) == ROWS
    assert "hidden rows are read" in caplog.text
    assert "1:23 are read as minutes and seconds" in caplog.text


def test_every_sheet_of_labels_is_read_and_any_other_is_named(read, caplog):
    assert read([["Read me"]], [HEADER, ROWS[0]], [], [HEADER], [HEADER[::-1], ROWS[1][::-1]]) == ROWS
    assert [message.partition(", ")[2][:23] for message in caplog.messages if "not" in message.split(": ")[1]] == [
        "sheet 'Sheet': not read"
    ]


def test_a_sheet_that_cannot_be_read_as_labels_is_refused_by_name(read):
    with pytest.raises(FileError, match=r"sheet 'Day 2', line 1: .*--column concept="):
        read([HEADER, ROWS[0]], [["path", "start", "end", "tag"], ROWS[1][:4]])
    with pytest.raises(FileError, match="sheet 'Day 2': is hidden"):
        read(
            [HEADER, *ROWS],
            [HEADER, *ROWS],
            change=lambda sheet: setattr(sheet.parent["Day 2"], "sheet_state", "hidden"),
        )


def test_a_huge_or_damaged_workbook_is_refused(read, tmp_path):
    with pytest.raises(FileError, match="limit of 64 MiB"):
        read([HEADER, *ROWS], markup=[(b"<sheetData>", b" " * MAX_UNPACKED_BYTES + b"<sheetData>")])
    with pytest.raises(FileError, match="cannot be read as a workbook"):
        read([HEADER, *ROWS], markup=[(b"</row>", b"")])
    (tmp_path / "text.xlsx").write_text("path,concept\na.mp4,boat\n")
    with pytest.raises(FileError, match="cannot be read as a workbook"):
        read_tables([tmp_path / "text.xlsx"], Headers())


def test_a_workbook_labels_its_shots(tmp_path):
    write_six_shots(tmp_path / "v.mp4")
    index = ingest(tmp_path)
    rows = [["v.mp4", "00:00:01:00", "00:00:02:00", "dog", True], ["v.mp4", time(0, 0, 3), 4, "dog", False]]
    index.label(save(tmp_path / "labels.xlsx", [HEADER, *rows]))
    assert labelled(index) == {("v.mp4", 2): 1, ("v.mp4", 4): 0}


def test_a_workbook_judges_as_its_csv_does(demo, tmp_path):
    index = vidx.open(shutil.copytree(demo / "index", tmp_path / "index"))
    for name in ("train", "test"):
        save(tmp_path / f"{name}.xlsx", [line.split(",") for line in (demo / f"{name}.csv").read_text().splitlines()])
    assert index.eval(tmp_path / "test.xlsx") == index.eval(demo / "test.csv")
    (tmp_path / "grid.toml").write_text("[channels.colour]\n")
    found, expected = (
        index.experiment(tmp_path / "grid.toml", train=folder / f"train{suffix}", test=folder / f"test{suffix}", jobs=1)
        for folder, suffix in [(tmp_path, ".xlsx"), (demo, ".csv")]
    )
    assert found["value"] == expected["value"]
