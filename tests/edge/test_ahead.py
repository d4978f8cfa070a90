import itertools
import threading

import pytest

from edgeloc.cli.ahead import map_ahead


def ahead(function, items):
    return map_ahead(lambda batch: list(map(function, batch)), items, lambda _: 1 / 64)


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 128, 1000])
def test_results_keep_their_order(count):
    assert list(ahead(str, iter(range(count)))) == list(map(str, range(count)))


@pytest.mark.parametrize("last", [2, 64, 300])
@pytest.mark.parametrize("in_reading", [False, True])
def test_all_the_results_before_a_failure_come_out(last, in_reading):
    def divide(number):
        return 1 / (last - number)

    results, numbers = [], iter(range(1000))
    function, items = (float, map(divide, numbers)) if in_reading else (divide, numbers)
    with pytest.raises(ZeroDivisionError):
        results.extend(ahead(function, items))
    assert results == [1 / (last - number) for number in range(last)]


def test_it_reads_only_a_little_ahead_and_its_threads_end_with_it():
    numbers = itertools.count()
    results = ahead(lambda _: threading.current_thread(), numbers)
    threads = set(itertools.islice(results, 1000)) - {threading.current_thread()}
    results.close()
    assert next(numbers) < 1500
    assert threads and not any(thread.is_alive() for thread in threads)
