"""Works through input that is all at hand on several cores. onnxruntime frees Python's lock while it runs."""

import os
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
    """``map``, in flat memory. If ``function`` fails, all the results before that still come out."""
    batch = list(islice(items, _BATCH))
    if len(batch) < _BATCH or os.cpu_count() == 1:
        yield from map(function, batch)
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor  # One scan is answered sooner without it.

    pending: deque[tuple[Future[None], list[Result]]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        while batch or pending:
            while batch and len(pending) < _BATCHES_AHEAD:
                results: list[Result] = []
                pending.append((threads.submit(results.extend, map(function, batch)), results))
                batch = list(islice(items, _BATCH))
            job, results = pending.popleft()
            failure = job.exception()
            yield from results
            if failure:
                raise failure
