import itertools
import threading

import pytest

from edgeloc.cli.ahead import map_ahead


def on_each(function):
    return lambda batch: list(map(function, batch))


@pytest.mark.parametrize("count", [0, 1, 255, 256, 257, 512, 3000])
def test_results_keep_their_order(count):
    assert list(map_ahead(on_each(str), iter(range(count)))) == list(map(str, range(count)))


@pytest.mark.parametrize("last", [2, 256, 300])
@pytest.mark.parametrize("in_reading", [False, True])
def test_all_the_results_before_a_failure_come_out(last, in_reading):
    def divide(number):
        return 1 / (last - number)

    results, numbers = [], iter(range(1000))
    function, items = (float, map(divide, numbers)) if in_reading else (divide, numbers)
    with pytest.raises(ZeroDivisionError):
        results.extend(map_ahead(on_each(function), items))
    assert results == [1 / (last - number) for number in range(last)]


def test_it_reads_only_a_little_ahead_and_its_threads_end_with_it():
    numbers = itertools.count()
    results = map_ahead(on_each(lambda _: threading.current_thread()), numbers)
    threads = set(itertools.islice(results, 1000)) - {threading.current_thread()}
    results.close()
    assert next(numbers) <= 2048
    assert threads and not any(thread.is_alive() for thread in threads)
