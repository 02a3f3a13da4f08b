"""Arrays and the tuner's tables follow the same rules for separators, quotes and decimal marks."""

import pytest

from cagen_py import InputError, read_array
from cagen_py.support.dialect import decimal_mark
from hpo.data.table import load_table

MODEL = {"x": [0.5, 1.5], "y": ["no", "yes"]}
HEADER, ROWS = "x,y,note\n", "0.5,no,a\n1.5,yes,b\n"
READERS = [lambda path: len(read_array(path, MODEL)), lambda path: len(load_table(path, "y").labels)]


@pytest.mark.parametrize("count_rows", READERS, ids=["array", "table"])
class TestBothReaders:
    @pytest.mark.parametrize("separator", ";\t|")
    def test_a_title_and_decimal_commas(self, saved, count_rows, separator):
        text = (HEADER + ROWS * 6).replace(",", separator).replace(".", ",")
        assert count_rows(saved(f"Results\n{text}", "s.csv")) == 12

    def test_a_space_may_follow_a_quoted_cell_of_several_lines(self, saved, count_rows):
        assert count_rows(saved(f'{HEADER}0.5,no,"one\ntwo" \n{ROWS * 6}', "s.csv")) == 13

    @pytest.mark.parametrize("below", [ROWS * 6, ROWS * 10_000, f'{ROWS * 6}0.5,no,"\n'], ids=range(3))
    def test_an_open_quote_is_named_with_its_line(self, saved, count_rows, below):
        with pytest.raises(InputError, match=r"s\.csv:2: a quote is left open"):
            count_rows(saved(f'{HEADER}0.5,no,"\n{below}', "s.csv"))


@pytest.mark.parametrize(
    ("cells", "mark"),
    [(["1,250"], None), (["1,250", "0,125"], ","), (["1,250.5"], "."), (["1.5", "1,5"], None)],
)
def test_only_telling_numbers_settle_the_decimal_mark(cells, mark):
    assert decimal_mark(cells) == mark
