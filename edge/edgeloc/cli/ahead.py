"""Works through input that is all at hand on several cores. onnxruntime frees Python's lock while it runs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH, _BATCHES_AHEAD = 256, 4
_THREADS = 3
"""More would only wait for that lock."""


def map_ahead(function: Callable[[list[Item]], list[Result]], items: Iterator[Item]) -> Iterator[Result]:
    """The results of batches of the items, in order and in flat memory.

    If reading or ``function`` fails, all the results before that come out.
    """
    failures: list[Exception] = []
    items = _until_failure(items, failures)
    first = list(islice(items, _BATCH))
    if len(first) < _BATCH:
        yield from one_by_one(function, first)
    else:
        yield from _in_threads(function, first, items)
    if failures:
        raise failures[0]


def _until_failure(items: Iterator[Item], failures: list[Exception]) -> Iterator[Item]:
    try:
        yield from items
    except Exception as error:  # it is raised again in its turn
        failures.append(error)


def one_by_one(function: Callable[[list[Item]], list[Result]], items: Iterable[Item]) -> Iterator[Result]:
    for item in items:
        yield from function([item])


def _in_threads(
    function: Callable[[list[Item]], list[Result]], batch: list[Item], rest: Iterator[Item]
) -> Iterator[Result]:
    from concurrent.futures import Future, ThreadPoolExecutor  # A few scans are answered sooner without it.

    pending: deque[tuple[Future[list[Result]], list[Item]]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        while batch or pending:
            while batch and len(pending) < _BATCHES_AHEAD:
                pending.append((threads.submit(function, batch), batch))
                batch = list(islice(rest, _BATCH))
            job, given = pending.popleft()
            yield from one_by_one(function, given) if job.exception() else job.result()
