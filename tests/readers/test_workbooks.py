import io
from datetime import datetime

import numpy as np
import openpyxl
import pytest
from openpyxl.styles import Font
from openpyxl.worksheet.datavalidation import DataValidation

from cagen_py import CoveringArray, InputError, Model, check_output, generate, read_array, read_suite

TEXTS = ["=1+1", "007", "1-2", "3.10", "#N/A", "TRUE", " a,b ", 'x"\ny', "\x01\r", "_x0041_", "é", ""]
OTHERS = [1, -2.5, 1.0, True, None, 10**16 + 1, 0.1 + 0.2, 1e-7, [1], float("nan"), False, 0]
MODEL = Model({"os": ["linux", "mac"], "depth": [1, 5]})


def saved(path, rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(path)
    return path


def values(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.values]


def test_text_is_stored_as_text_and_every_value_reads_back(tmp_path):
    model = Model({"=text": TEXTS, "other": OTHERS})
    rows = np.array([*([n, n] for n in range(len(TEXTS))), [-1, 0]], np.int16)
    path = tmp_path / "a.XLSX"
    assert CoveringArray(model, rows, 1, 1).write(path) == 0
    assert read_array(path, model).tolist() == rows.tolist()
    texts, others = openpyxl.load_workbook(path).active.columns
    assert [(cell.value, cell.data_type) for cell in texts[:8]] == [(t, "s") for t in ["=text", *TEXTS[:7]]]
    assert [cell.value for cell in others[1:7]] == [1, -2.5, "1.0", True, "null", "10000000000000001"]


def test_aliases_take_turns_and_a_stream_gets_the_same_cells():
    array = CoveringArray(Model({"a": ["x"]}, aliases={(0, 0): ["y"]}), np.zeros((3, 1), np.int16), 1, 1)
    array.write(stream := io.BytesIO(), "xlsx", header=False)
    assert values(stream) == [["x"], ["y"], ["x"]]


def test_a_title_empty_rows_and_a_margin_are_passed_over(tmp_path):
    rows = [["Release 3"], [], [None, "Depth", "OS"], [None, 5.0, "mac"], [], [None, 1]]
    assert read_array(saved(tmp_path / "a.xlsx", rows), MODEL).tolist() == [[1, 1], [-1, 0]]


def test_a_cell_merged_across_rows_holds_for_each(tmp_path):
    def merge(book):
        for span in "A1:A2", "B1:B2", "A3:A4":
            book.active.merge_cells(span)

    path = saved(tmp_path / "a.xlsx", [["os", "depth"], [], ["mac", 1], [None, 5], [None, 1]], merge)
    assert read_array(path, MODEL).tolist() == [[1, 0], [1, 1], [-1, 0]]


def test_the_rows_are_found_behind_a_cover_sheet(tmp_path):
    path = saved(
        tmp_path / "a.xlsx",
        [["os", "depth"], ["mac", 5]],
        lambda book: book.create_sheet("Cover", 0).append(["os"]),
    )
    with pytest.warns(UserWarning, match="read the sheet 'Sheet'"):
        assert read_array(path, MODEL).tolist() == [[1, 1]]


def test_a_workbook_under_another_name_is_not_blamed_on_its_encoding(tmp_path):
    with pytest.raises(InputError, match="this is a workbook"):
        read_array(saved(tmp_path / "a.csv", [["os", "depth"]]), MODEL)


def test_own_columns_keep_their_types_in_place_and_are_guarded_in_csv(tmp_path):
    rows = [["id", "os", "depth", "on", "note"], [7, "mac", 5, datetime(2024, 3, 1), "+cmd"]]
    path = saved(tmp_path / "a.xlsx", rows)
    array = generate(MODEL, extend=read_suite(path, MODEL))
    array.write(path)
    assert values(path)[:2] == rows and len(values(path)) == 5
    array.write(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[1].endswith(",'+cmd")
    array.write(tmp_path / "a.json")
    assert len(read_array(tmp_path / "a.json", MODEL)) == 4


@pytest.mark.parametrize(
    "change, lost",
    [
        (lambda book: book.create_sheet("Notes"), "other sheets"),
        (lambda book: book.active.cell(2, 3, "=A2"), "formulas"),
        (lambda book: setattr(book.active["A1"], "font", Font(bold=True)), "formatting"),
        (lambda book: setattr(book.active["B2"], "number_format", "0%"), "formatting"),
        (lambda book: setattr(book.active["C2"], "hyperlink", "bugs.html"), "links"),
        (
            lambda book: book.active.add_data_validation(DataValidation("list", '"a,b"', sqref="C2")),
            "drop-down",
        ),
        (lambda book: book.active.merge_cells("C1:D1"), "merged cells"),
    ],
)
def test_a_workbook_is_not_rewritten_if_more_than_its_cells_would_be_lost(tmp_path, change, lost):
    path = saved(tmp_path / "a.xlsx", [["os", "depth", "note"], ["mac", 5]], change)
    with pytest.raises(InputError, match=f"would lose its {lost}"):
        check_output(path, None, MODEL, read_suite(path, MODEL))


@pytest.mark.parametrize(
    "cell, message", [("=A2", ":3: os has no value '=A2'"), ("bsd", ":3: os has no value")]
)
def test_a_faulty_cell_is_named_by_its_row(tmp_path, cell, message):
    with pytest.raises(InputError, match=message):
        read_array(saved(tmp_path / "a.xlsx", [["os", "depth"], ["mac", 5], [cell, 1]]), MODEL)


@pytest.mark.parametrize(
    "name, message", [("a.xlsx", "not an .xlsx workbook"), ("a.xls", "save it as .xlsx")]
)
def test_what_is_no_workbook_is_refused(tmp_path, name, message):
    (tmp_path / name).write_text("os,depth\nmac,5\n")
    with pytest.raises(InputError, match=message):
        read_array(tmp_path / name, MODEL)


def test_what_a_workbook_cannot_hold_is_refused(tmp_path):
    for value, rows in ("x" * 40_000, 1), ("x", 2**20):
        with pytest.raises(InputError, match="workbook"):
            CoveringArray(Model({"a": [value]}), np.zeros((rows, 1), np.int16), 1, 1).write(
                tmp_path / "a.xlsx"
            )
    assert not list(tmp_path.iterdir())


def test_an_unknown_extension_needs_a_format(tmp_path):
    with pytest.raises(InputError, match=r"no array format for \.ods"):
        check_output(tmp_path / "a.ods", None)
    assert (check_output(tmp_path / "a.txt", "tsv"), check_output(tmp_path / "a", None)) == ("tsv", "csv")
