"""Tables from arrays and data frames."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streambandit.evaluation import Table

HOLES = {"a": [None, 5.0, None, 2.0], "b": [9.0, 1.0, 3.0, 4.0]}


@pytest.mark.parametrize(
    ("options", "column"),
    [
        ({}, [9, 5, 9, 2]),
        ({"higher_is_better": True}, [1, 5, 1, 2]),
        ({"empty": "previous"}, [5, 5, 5, 2]),
        ({"empty": "skip"}, [5, 2]),
        ({"empty": "250"}, [250, 5, 250, 2]),
    ],
)
@pytest.mark.parametrize("frame", [dict, pl.DataFrame, pd.DataFrame])
def test_an_empty_cell_means_what_the_setting_says(frame, options, column):
    table = Table.of(frame(HOLES), **options)
    assert table.values[:, 0].tolist() == column
    assert table.empty_cells == 2
    assert "Empty cells: 2" in table.notes[-1]


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_a_data_frames_clock_and_text_are_not_arms(zone):
    frame = pd.DataFrame(
        {
            "seen": pd.date_range("2024-03-01", periods=3, tz=zone),
            "note": ["x", None, "y"],
            0: pd.array([3, None, 1], dtype="Int64"),
            1: [True, False, True],
        }
    )
    table = Table.of(frame)
    assert table.arms == ("0", "1")
    assert table.values.tolist() == [[3, 1], [3, 0], [1, 1]]


def test_a_long_data_frame_equals_its_wide_form():
    wide = pd.DataFrame(np.random.default_rng(1).random((20, 3)), columns=["x", "y", "z"])
    long = wide.assign(time=pd.date_range("2024-03-01", periods=20)).melt("time")
    table = Table.of(long.sample(frac=1, random_state=0), arms=["x", "y", "z"])
    np.testing.assert_array_equal(table.values, wide.to_numpy())


def test_the_callers_array_is_left_as_it_was():
    array = np.array([[1.0, np.nan], [2.0, 3.0]])
    assert Table.of(array, arms=["a", "b"]).values.tolist() == [[1, 3], [2, 3]]
    assert np.isnan(array[0, 1])


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([1.0, 2.0], {}, "rounds x arms"),
        ([[1.0], [2.0]], {}, "at least two arms"),
        ([[1.0, np.inf]], {}, "row 0, column 1 is not a finite"),
        ({"a": [1.0, 1e308], "b": [1, 2]}, {}, "row 1, column 'a'"),
        ([[1.0, 2.0]], {"arms": ["a"]}, "2 columns"),
        ([[1.0, np.nan]], {}, "arm '1' has no values"),
        (HOLES, {"empty": "wrost"}, "worst, previous, skip"),
        (HOLES, {"empty": "nan"}, "worst, previous, skip"),
        ({"a": [1, "oops"], "b": [1, 2]}, {}, "row 1, column 'a': 'oops'"),
    ],
)
def test_bad_data_is_refused_with_the_cause(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        Table.of(data, **options)
