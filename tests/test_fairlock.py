import threading
import time

from driftline.fairlock import FairLock


def test_a_thread_that_waits_goes_before_the_one_that_takes_it_again():
    lock, order = FairLock(), []

    def visit():
        with lock:
            order.append("visitor")

    visitor = threading.Thread(target=visit)
    with lock:
        visitor.start()
        while not lock._next_in_line.locked():
            time.sleep(0.001)
        with lock:
            order.append("inner")
        order.append("outer")
    with lock:
        order.append("again")
    visitor.join()
    assert order == ["inner", "outer", "visitor", "again"]
