"""Shortens clauses without changing their models. Tools that multiply a formula out leave most of them needless.

Subsumption and self-subsuming resolution, as in SatELite (Een and Biere, 2005).
"""

from collections import defaultdict, deque

_MOST_LITERALS = 2_000_000  # As sets, they take some 300 MB.
_MOST_STEPS = 50_000_000  # A few seconds. Whatever has been done by then is kept.


def simplified(clauses: list[list[int]]) -> list[list[int]]:
    """Return the clauses without those, and those literals, that others make needless."""
    if sum(map(len, clauses)) > _MOST_LITERALS:
        return clauses
    distinct = dict.fromkeys(frozenset(clause) for clause in clauses if len(clause) > 2)
    long = [set(clause) for clause in distinct if len({literal >> 1 for literal in clause}) == len(clause)]
    uses = defaultdict[int, set[int]](set)
    for i, literals in enumerate(long):
        for literal in literals:
            uses[literal].add(i)
    short = [
        clause for clause in clauses if len(clause) < 2 or (len(clause) == 2 and clause[0] != clause[1] ^ 1)
    ]
    busy = {literal >> 1 for literal in uses}
    usable = [
        set(clause) for clause in short if clause and clause[0] >> 1 in busy and clause[-1] >> 1 in busy
    ]
    queue, steps = deque(sorted([*usable, *long], key=len)), _MOST_STEPS
    while queue and steps > 0:
        if not (clause := queue.popleft()):
            continue
        rarest, *rest = sorted(clause, key=lambda literal: len(uses[literal]) + len(uses[literal ^ 1]))
        candidates = uses[rarest] | uses[rarest ^ 1]
        steps -= len(clause) + len(candidates)
        for literal in rest[:2]:
            candidates = (candidates & uses[literal]) | (candidates & uses[literal ^ 1])
        for i in sorted(candidates):
            other = long[i]
            if len(lacking := clause - other) > 1 or other is clause:
                continue
            needless = {literal ^ 1 for literal in lacking} if lacking else set(other)
            if needless <= other and (not lacking or len(other) > 1):
                for literal in needless:
                    uses[literal].remove(i)
                other -= needless
                queue.appendleft(other)
    return [*short, *(sorted(literals) for literals in long if literals)]
