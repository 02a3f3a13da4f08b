"""Orders in which a decision diagram may test its columns. A poor one makes it exponentially larger.

`reads` lists, for each rule, the columns that it reads.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, count, islice

Order = tuple[int, ...]
Reads = Sequence[Sequence[int]]

_STARTS = 8  # Columns to begin an order from. The first choice matters most, and each costs a pass.
_CENTRING_ROUNDS = 12  # Centring need not converge, so it is cut off, and every round is a candidate.
_MOST_MENTIONS_PRICED = 1_000_000  # Over all the orders compared, so that huge rule sets get fewer.
_SIFTING_STEPS = 3_000_000  # Well below the limit on building the diagram itself.


def quick_orders(reads: Reads) -> list[Order]:
    mentions = Counter(column for columns in reads for column in columns)
    most_mentioned = tuple(sorted(mentions, key=lambda column: (-mentions[column], column)))
    by_closeness = _by_closeness(most_mentioned, reads, depth_first=False)
    return list(dict.fromkeys([by_closeness, most_mentioned, tuple(sorted(mentions))]))


def narrowest_order(reads: Reads, known: list[Order]) -> Order:
    """Search for an order in which few columns at a time wait for a rule's later columns."""
    columns = known[0]
    starts = columns[:: 1 + len(columns) // _STARTS]
    seeds = chain(known, (_by_closeness((start, *columns), reads, depth_first=True) for start in starts))
    found = (order for seed in seeds for order in chain([seed], _centred(seed, reads)))
    orders = list(islice(found, 1 + _MOST_MENTIONS_PRICED // sum(map(len, reads))))
    orders += [order[::-1] for order in orders]
    return _sifted(min(orders, key=lambda order: _size(order, reads)), reads)


def _size(order: Order, reads: Reads) -> int:
    """Estimate a diagram's nodes: each waiting column may double them."""
    place = {column: i for i, column in enumerate(order)}
    waits_until = list(range(len(order)))
    for rule in reads:
        places = [place[column] for column in rule]
        last = max(places)
        for i in places:
            waits_until[i] = max(waits_until[i], last)
    ends = Counter(waits_until)
    return sum(1 << waiting for waiting in accumulate(1 - ends[i] for i in range(len(order))))


def _by_closeness(columns: Order, reads: Reads, depth_first: bool) -> Order:
    """From the first column on, take the one that does most to finish the rules begun."""
    rules_of = defaultdict(list)
    for rule in reads:
        for column in rule:
            rules_of[column].append(rule)
    rank, clock = {column: place for place, column in enumerate(columns)}, count(0, -1)
    pull = dict.fromkeys(columns, 0.0)
    queue, order = [(0.0, 0, column) for column in columns[:1]], dict[int, None]()
    while queue:
        column = heapq.heappop(queue)[2]
        if column not in order:
            order[column] = None
            for rule in rules_of[column]:
                waiting = [other for other in rule if other not in order]
                for other in waiting:
                    pull[other] += 1 / len(waiting)
                    heapq.heappush(queue, (-pull[other], next(clock) if depth_first else rank[other], other))
    return tuple(order)


def _centred(order: Order, reads: Reads) -> Iterator[Order]:
    """Move each column to the mean centre of its rules, again and again (FORCE, by Aloul and others)."""
    mentions = Counter(column for rule in reads for column in rule)
    for _ in range(_CENTRING_ROUNDS):
        place, total = {column: i for i, column in enumerate(order)}, dict.fromkeys(order, 0.0)
        for rule in reads:
            centre = sum(place[column] for column in rule) / len(rule)
            for column in rule:
                total[column] += centre / mentions[column]
        order = tuple(sorted(order, key=total.__getitem__))
        yield order


def _sifted(start: Order, reads: Reads) -> Order:
    """Slide each column in turn along the order, and leave it where `_size` is least."""
    if sum(len(rule) ** 2 for rule in reads) > _SIFTING_STEPS:
        return start
    neighbours = defaultdict[int, set[int]](set)
    for rule in reads:
        for column in rule:
            neighbours[column].update(rule)
    order, steps, moved = list(start), 0, True
    while moved:
        moved = False
        for column in start:
            if (steps := steps + len(order) + len(reads)) > _SIFTING_STEPS:
                return tuple(order)
            old = order.index(column)
            del order[old]
            sizes = _sizes_by_place(column, order, neighbours)
            new = min(range(len(sizes)), key=lambda place: (sizes[place], place != old))
            order.insert(new, column)
            moved |= new != old
    return tuple(order)


def _sizes_by_place(column: int, others: list[int], neighbours: dict[int, set[int]]) -> list[int]:
    place = {other: i for i, other in enumerate(others)} | {column: -1}
    last = {other: max(map(place.__getitem__, neighbours[other])) for other in place}
    ends = Counter(last[other] for other in others)
    unlinked_ends = Counter(last[other] for other in others if other not in neighbours[column])
    # How many wait after the first i others, if the column is yet to come, and if it is among them.
    before = accumulate((1 - unlinked_ends[i] for i in range(len(others))), initial=0)
    after = accumulate((1 - ends[i] for i in range(len(others))), initial=0)
    size_before = accumulate(1 << waiting for waiting in before)
    sizes_after = [1 << (waiting + (i <= last[column])) for i, waiting in enumerate(after)]
    size_after = list(accumulate(reversed(sizes_after)))[::-1]
    return [head + tail for head, tail in zip(size_before, size_after, strict=True)]
