"""Damaged files either load or raise InputError. FUZZ_ROUNDS sets a longer run."""

import os
import random
import re

import pytest

from cagen_py import InputError, load, read_array

from .support import EXAMPLES

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
PIECES = [
    *"()[]{}\"'`,;:|~<>=!#*/%+-.@\\\n\t\0 0é²",
    "NOT ",
    "null",
    "1e999",
    "9" * 5000,
    "\\ud800",
    "\x85",
    "[]",
    "{}",
]
SAMPLES = {
    path.name: path.read_text(encoding="utf-8")
    for path in EXAMPLES.glob("[cp]*.*")
    if path.stem in ("printer", "checkout")
} | {
    "m.json": '{"parameters": {"a": [1, 2.50, null], "b": ["x", [1]]}, "strength": 2, "seeds": [{"a": 1}], '
    '"groups": [{"parameters": ["a", "b"], "strength": 1}], '
    '"constraints": ["`b` in (\'x\',) or (a or 2) ** 2 > -1 if a is None else max(a, 1) < 2"]}',
    "m.model": "2\n3\n2 2 3\n",
    "m.constraints": "2\n2\n- 0 - 4\n1\n+ 1\n",
    "rows.csv": 'paper,dpi,duplex\nplain,300,true\n"glossy",*,false\n',
    "rows.tsv": "0\t1\t2\t0\t1\n2\t2\t*\t1\t1\n",
    "rows.json": '[{"paper": "plain", "dpi": 300}, {"paper": "*", "duplex": true}]',
}


def damaged(text, rng):
    tokens = re.findall(r"\w+|\W", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(tokens) + 1)
        tokens[at : at + rng.choice([0, 1, 1, 2, 5])] = rng.choices(
            rng.choice([PIECES, tokens]), k=rng.randint(0, 2)
        )
        tokens = tokens or [""]
    return "".join(tokens)


@pytest.mark.parametrize("name", sorted(SAMPLES))
def test_damage_never_crashes_a_reader(saved, name):
    rng, printer, refused = random.Random(0), load(EXAMPLES / "printer.acts"), 0
    casa = saved(SAMPLES["m.model"], "m.model")
    for _ in range(ROUNDS):
        path = saved(damaged(SAMPLES[name], rng), name)
        try:
            read_array(path, printer) if path.stem == "rows" else load(
                casa if "constraints" in name else path
            )
        except InputError as error:
            assert path.stem in str(error) and "\n" not in str(error)
            refused += 1
    assert 0 < refused < ROUNDS
