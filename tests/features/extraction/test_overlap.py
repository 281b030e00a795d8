import threading
from functools import partial

import pytest

from framebank.features.extraction.overlap import Overlap


def test_works_run_side_by_side_and_every_item_arrives():
    together = threading.Barrier(3, timeout=60)

    def work(number):
        together.wait()
        yield from range(10 * number, 10 * number + 10)

    assert sorted(Overlap(3).run(partial(work, number) for number in range(9))) == list(range(90))


def test_work_stays_a_bounded_number_ahead():
    made = []

    def work():
        for number in range(200):
            made.append(number)
            yield number

    assert max(len(made) - taken for taken in Overlap(2).run([work])) <= 4


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(Overlap(2).run([lambda: [1 / 0]]))
