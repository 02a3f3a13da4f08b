"""Improves the catalogue in place. A run with a new seed may add to what earlier runs found, and loses nothing."""

import argparse
from random import Random

from cagen_py.algorithms.constructions.fields import is_prime_power
from cagen_py.kernels.jit.runtime import Kernel
from cagen_py.support.progress import Budget, Pace

from . import cyclotomy, family_search, starter_search
from .records import Records

MOST_LEVELS = {2: 12, 3: 9, 4: 9, 5: 7, 6: 5}  # By strength. Each method has its own limit on columns.
METHODS = ("cyclotomy", "families", "starters")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m catalogue_search", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--work", type=float, default=10, help="for each method and level count, in rough seconds"
    )
    parser.add_argument("--strengths", type=int, nargs="+", choices=MOST_LEVELS, default=MOST_LEVELS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    options = parser.parse_args()
    Kernel.force_compiled = True
    for strength in options.strengths:
        for levels in range(2 + (strength == 2), MOST_LEVELS[strength] + 1):  # Binary pairs have a formula.
            records, random = Records(strength, levels), Random(f"{options.seed}/{strength}/{levels}")
            if "cyclotomy" in options.methods and strength > 2:
                cyclotomy.search(records)
            if "families" in options.methods and strength > 2 and levels > 2 and is_prime_power(levels):
                family_search.search(records, random, Budget(Pace(), options.work * 1e9, None))
            if "starters" in options.methods:
                starter_search.search(records, random, Budget(Pace(), options.work * 1e9, None))
            sizes = " ".join(f"{one.columns}:{one.rows}" for one in sorted(records.entries))
            print(f"t={strength} v={levels}, columns:rows {sizes}", flush=True)


if __name__ == "__main__":
    main()
