"""Which values of a slice keep their names, as they come and go."""

import pytest

from driftline.clock import DAY
from driftline.ingest.labels import MAX_SLICE_VALUES, Slicer
from tests.support.data import START


@pytest.mark.parametrize(("others", "newcomer"), [(10, "t=new"), (60, "t=(other)")])
def test_a_freed_name_goes_to_no_value_that_may_have_been_in_other(others, newcomer):
    values, stored = [f"t={n}" for n in range(MAX_SLICE_VALUES + others)], ([], {})
    staying = values[3:MAX_SLICE_VALUES] + values[MAX_SLICE_VALUES + 3 :]
    for day in range(0, 60, 10):
        slicer = Slicer(["t"], *stored, lambda: START + 99 * DAY)
        shown = {value: slicer.bounded([value], START + day * DAY) for value in (staying if day else values)}
        assert [value for value in shown if shown[value] == (value,)] == values[
            bool(day) * 3 : MAX_SLICE_VALUES
        ]
        stored = slicer.known(), slicer.last_seen()
    assert slicer.bounded(["t=new"], START + 50 * DAY) == (newcomer,)
