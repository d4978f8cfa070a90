"""Works through input that is all at hand on several cores. onnxruntime frees Python's lock while it runs."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH, _BATCHES_AHEAD = 64, 4
_THREADS = 3
"""More would only wait for that lock."""


def map_ahead(function: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """``map``, in flat memory. If reading or ``function`` fails, all the results before that come out."""
    yield from map(function, islice(items, _BATCH))
    failures: list[Exception] = []
    items = _until_failure(items, failures)
    if batch := list(islice(items, _BATCH)):
        yield from _in_threads(function, batch, items)
    if failures:
        raise failures[0]


def _until_failure(items: Iterator[Item], failures: list[Exception]) -> Iterator[Item]:
    try:
        yield from items
    except Exception as error:  # it is raised again in its turn
        failures.append(error)


def _in_threads(
    function: Callable[[Item], Result], batch: list[Item], rest: Iterator[Item]
) -> Iterator[Result]:
    from concurrent.futures import Future, ThreadPoolExecutor  # A few scans are answered sooner without it.

    pending: deque[tuple[Future[None], list[Result]]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        while batch or pending:
            while batch and len(pending) < _BATCHES_AHEAD:
                results: list[Result] = []
                pending.append((threads.submit(results.extend, map(function, batch)), results))
                batch = list(islice(rest, _BATCH))
            job, results = pending.popleft()
            failure = job.exception()
            yield from results
            if failure:
                raise failure
