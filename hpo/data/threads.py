"""A second core for loading. Arrow and NumPy work outside Python's global lock."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def ahead[T](items: Iterator[T]) -> Iterator[T]:
    """Yield the items, making each on another thread while the caller works on the one before."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def in_pairs[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map two items at a time. More would multiply the memory that work on whole columns takes."""
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(function, items))
