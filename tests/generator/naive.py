"""Slow, obvious references: brute-force coverage, a textbook IPOG, and random models to try them on."""

from collections import Counter
from itertools import combinations, product
from random import Random
from typing import NamedTuple

from cagen_py import Model


def tuples_of(row, columns, strength):
    return combinations([(column, row[column]) for column in sorted(columns) if row[column] >= 0], strength)


def held(rows, columns, strength):
    return Counter(cells for row in rows for cells in tuples_of(row, columns, strength))


def ipog(levels, strength):
    """IPOG as Lei and others describe it, on columns in the given order. A free cell is -1."""
    rows = [list(row) for row in product(*map(range, levels[:strength]))]
    for column in range(strength, len(levels)):
        wanted = {
            (*zip(others, values, strict=True), (column, level))
            for others in combinations(range(column), strength - 1)
            for values in product(*(range(levels[other]) for other in others))
            for level in range(levels[column])
        }
        for row in rows:
            olds = list(tuples_of(row, range(column), strength - 1))
            gains = [wanted & {(*old, (column, level)) for old in olds} for level in range(levels[column])]
            best = max(gains, key=len)
            row.append(gains.index(best) if best else -1)
            wanted -= best
        for cells in sorted(wanted):
            if not any(all(row[c] == v for c, v in cells) for row in rows):
                room = [row for row in rows if all(row[c] in (v, -1) for c, v in cells)]
                if not room:
                    rows.append([-1] * (column + 1))
                for c, v in cells:
                    (room or rows[-1:])[0][c] = v
    return rows


class Case(NamedTuple):
    """A model, and the same facts worked out by enumeration."""

    model: Model
    strength: int
    times: int
    groups: list
    valid: set

    def missing(self, rows):
        return {
            cells
            for columns, strength in self.groups
            for counts in [held(rows, columns, strength)]
            for cells in held(self.valid, columns, strength)
            if counts[cells] < self.times
        }

    def completions(self, row):
        return product(*(range(n) if v < 0 else [v] for v, n in zip(row, self.model.levels, strict=True)))


def random_rule(random, levels, depth=2):
    """Return a rule as text, and as a function of a row."""
    a, b = random.sample(range(len(levels)), 2)
    v, w = random.randrange(levels[a]), random.randrange(levels[a])
    if depth == 0 or random.random() < 0.15:
        return random.choice(
            [
                (f"p{a} != {v}", lambda row: row[a] != v),
                (f"p{a} == {v}", lambda row: row[a] == v),
                (f"p{a} in ({v}, {w})", lambda row: row[a] in (v, w)),
                (f"p{a} <= p{b}", lambda row: row[a] <= row[b]),
                (f"p{a} + 2 * p{b} != {v + w}", lambda row: row[a] + 2 * row[b] != v + w),
            ]
        )
    (left, is_left), (right, is_right) = (random_rule(random, levels, depth - 1) for _ in range(2))
    return random.choice(
        [
            (f"({left}) or ({right})", lambda row: is_left(row) or is_right(row)),
            (f"not (({left}) and ({right}))", lambda row: not (is_left(row) and is_right(row))),
            (f"({left}) == ({right})", lambda row: is_left(row) == is_right(row)),
        ]
    )


def random_case(seed, most_columns=6):
    random = Random(seed)
    while True:
        levels = [random.choice([1, 2, 2, 2, 3, 3, 4, 5]) for _ in range(random.randint(2, most_columns))]
        rules = [
            random_rule(random, levels, random.randint(1, 2)) for _ in range(random.choice([0, 1, 2, 4]))
        ]
        valid = {row for row in product(*map(range, levels)) if all(holds(row) for _, holds in rules)}
        if valid:
            break
    strength = random.randint(1, min(4, len(levels)))
    groups = [(range(len(levels)), strength)]
    for _ in range(random.choice([0, 0, 1, 2])):
        columns = random.sample(range(len(levels)), random.randint(1, min(4, len(levels))))
        groups.append((columns, random.randint(1, len(columns))))
    seeds = [
        {f"p{c}": v for c, v in enumerate(row) if random.random() < 0.7}
        for row in random.choices(sorted(valid), k=random.choice([0, 0, 1, 3]))
    ]
    model = Model(
        levels,
        constraints=[text for text, _ in rules],
        groups=[{"parameters": [f"p{c}" for c in columns], "strength": t} for columns, t in groups[1:]],
        seeds=seeds,
    )
    return Case(model, strength, random.choice([1, 1, 1, 2, 3]), groups, valid)
