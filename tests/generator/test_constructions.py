"""Each construction covers by itself, with no greedy growth to mend it."""

import numpy as np
import pytest

from cagen_py import generate, verify
from cagen_py.algorithms import starts
from cagen_py.algorithms.auto import Auto
from cagen_py.algorithms.constructions import Kind, families, products
from cagen_py.algorithms.constructions.binary_pairs import binary_pairs
from cagen_py.algorithms.constructions.family_search import search_families
from cagen_py.algorithms.constructions.fields import field
from cagen_py.algorithms.constructions.orthogonal import orthogonal_array, zero_sum
from cagen_py.support.progress import Budget, Pace

from .test_growth import assert_covers


@pytest.mark.parametrize("order", [2, 3, 4, 5, 8, 9, 16, 25, 27, 49])
def test_fields_obey_the_axioms(order):
    add, multiply, negate = field(order)
    a, b, c = np.indices((order,) * 3)
    assert (multiply[a, add[b, c]] == add[multiply[a, b], multiply[a, c]]).all()
    assert (multiply[a, multiply[b, c]] == multiply[multiply[a, b], c]).all()
    assert (np.sort(multiply[1:], axis=1) == np.arange(order)).all()
    assert not add[np.arange(order), negate].any()


@pytest.mark.parametrize("strength", [2, 3, 4])
@pytest.mark.parametrize("order", [2, 3, 4, 5, 8, 9])
def test_arcs_give_orthogonal_arrays(order, strength):
    rows = families.expand(families.arc(order, strength)[None], order)
    assert rows.shape == (order**strength, families.arc_size(order, strength))
    assert_covers(rows, [order] * rows.shape[1], strength)


def test_orthogonal_arrays_multiply():
    assert_covers(orthogonal_array(20, 5, 2), [20] * 5, 2)
    assert len(orthogonal_array(20, 5, 2)) == 400
    assert orthogonal_array(6, 4, 2) is None


def test_zero_sum_takes_mixed_levels():
    assert_covers(zero_sum([7, 6, 6, 4], 3), [7, 6, 6, 4], 3)


@pytest.mark.parametrize(("columns", "rows"), [(3, 4), (4, 5), (10, 6), (11, 7), (35, 8), (36, 9)])
def test_binary_pairs_have_the_known_sizes(columns, rows):
    assert len(binary_pairs(columns)) == rows
    assert_covers(binary_pairs(columns), [2] * columns, 2)


@pytest.mark.parametrize(("order", "columns", "rows"), [(4, 16, 28), (4, 25, 31), (3, 27, 21)])
def test_pair_families(order, columns, rows):
    array = families.expand(families.pair_family(order, columns), order)
    assert len(array) == rows
    assert_covers(array, [order] * columns, 2)


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_triple_families(order):
    array = families.expand(families.triple_family(order), order)
    assert array.shape == (2 * order**3 - 1, order**2 + order + 1)
    assert_covers(array, [order] * array.shape[1], 3)


def test_layers_share_as_many_rows_as_each_can():
    points = np.array([[[1, 0, 0], [1, 1, 0]], [[1, 0, 1], [1, 1, 2]], [[1, 2, 1], [1, 1, 1]]], np.int16)
    assert len(families.expand(points, 3)) == 27 + (27 - 9) + (27 - 3)


@pytest.mark.parametrize(("levels", "columns"), [(3, 300), (4, 16), (4, 70), (5, 150), (6, 90), (10, 80)])
def test_products_cover_pairs(compiled, levels, columns):
    rows = products.smallest_pairs(levels, columns)
    assert rows.shape[1] == columns
    assert verify([levels] * columns, rows, 2)
    assert len(rows) < len(generate([levels] * columns, algorithm="fipog"))


@pytest.mark.parametrize(("levels", "columns"), [(2, 20), (2, 141), (3, 17), (6, 15)])
def test_doubling_covers_triples(compiled, levels, columns):
    assert verify([levels] * columns, np.maximum(products.doubled(levels, columns), 0), 3)


def test_a_searched_family_covers(either_way):
    order, columns, strength, work = (4, 9, 4, 2e7) if either_way else (3, 6, 3, 3e5)
    found = search_families(order, columns, strength, np.inf, Budget(Pace(), work, None))[0]
    assert len(found) == 2
    assert_covers(families.expand(found, order), [order] * columns, strength)


def test_a_listed_construction_is_used_and_made_to_fit(compiled, monkeypatch):
    def propose(target):
        assert (target.levels, target.strength) == ([5, 5, 5, 5, 4, 2], 2)
        yield orthogonal_array(5, 5, 2)  # One column is missing, and one has a symbol too many.

    levels = [2, 5, 5, 4, 5, 5]
    monkeypatch.setattr(Auto, "_search", lambda _: None)
    monkeypatch.setattr(starts, "CONSTRUCTIONS", [])
    without = generate(levels)
    monkeypatch.setattr(starts, "CONSTRUCTIONS", [(Kind.FORMULA, propose)])
    array = generate(levels)
    assert len(array) < len(without)
    assert_covers(array.indices, levels, 2)
