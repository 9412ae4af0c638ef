"""Order, repeats, gaps and ids."""

from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from garbf_jobs.data import DataSpec, from_object
from garbf_jobs.data.dataset import Pace
from garbf_jobs.data.future import next_times, time_type


def stamped(times, name="time"):
    return f"{name},v\n" + "".join(f"{time},{value}\n" for value, time in enumerate(times))


def hours(*offsets):
    return stamped(datetime(2024, 1, 1) + timedelta(hours=offset) for offset in offsets)


@pytest.mark.parametrize(
    ("text", "values", "note"),
    [
        (hours(3, 2, 1, 0), [3, 2, 1, 0], "sorted"),
        (hours(2, 1, 1, 0), [3, 1, 2, 0], "repeat a time: 1"),
        (hours(0, 1, 2, 5, 6), [0, 1, 2, nan, nan, 3, 4], "gaps: 2"),
        (hours(0, 1, 2, 5, 5, 6), [0, 1, 2, nan, 3, 4, 5], "gaps: 1"),
        (hours(0, 1, 1, 3, 4), [0, 1, 2, 3, 4], "repeat"),
        (hours(0, 1.01, 1.99, 4.02, 5), [0, 1, 2, nan, 3, 4], "gaps: 1"),
        (hours(0, 0.3, 2, 2.1, 7.7), [0, 1, 2, 3, 4], "irregular"),
        (hours(0, 1, 2, 3, 10**6), [0, 1, 2, 3, 4], "irregular"),
        (stamped(f"2024-01-{day:02}" for day in (2, 3, 4, 5, 8, 10, 11)), range(7), "closed days"),
        (stamped(f"2024-{month:02}-01" for month in (1, 2, 3, 5)), [0, 1, 2, nan, 3], "gaps: 1"),
    ],
)
def test_rows_become_samples(read, text, values, note):
    found = read(text)
    assert_array_equal(found.values, values)
    assert note in " ".join(found.notes)


def test_newest_first_with_ids_and_holes(read):
    rows = [f"{id},{t},{t + bonus}\n" for t in (9, 8, 5, 4, 3) for id, bonus in (("a", 0), ("b", 10))]
    found = read("unique_id,ds,y\n" + "".join(rows[:-1]))
    assert_array_equal(found.values, [3, 4, 5, nan, nan, 8, 9, 14, 15, nan, nan, 18, 19])


def test_gaps_can_stay_unfilled(read):
    assert_array_equal(read(hours(0, 1, 2, 5), fill_gaps=False).values, range(4))


def test_the_night_the_clocks_change(read):
    clocks = ["01:00+02:00", "02:00+02:00", "02:00+01:00", "03:00+01:00"]
    with_offsets = read(stamped(f"2024-10-27 {clock}" for clock in clocks))
    with_zone = read(stamped(f"2024-10-27 {clock[:5]}" for clock in clocks), timezone="Europe/Rome")
    for found in with_offsets, with_zone:
        assert_array_equal(found.values, range(4))
        assert found.axes[["step", "repeats"]].tolist() == [(3_600_000_000, 0)]
    assert with_zone.axes["last"] == with_offsets.axes["last"]


def test_ids_keep_their_spelling(read):
    ids = ["007", "07", "7", "NA", "<script>", "=1+1", "#1", "贾别熬弊"]
    found = read(
        "unique_id,ds,y\n" + "".join(f"{id},{t},{t + n}\n" for t in (1, 2) for n, id in enumerate(ids))
    )
    assert found.names == ids
    assert_array_equal(found[3], [4, 5])


@pytest.mark.parametrize("days", [5, 3000])
@pytest.mark.parametrize("labels", [("east", "west"), (4, 9)])
def test_an_id_is_found_under_any_name(read, days, labels):
    rows = (
        f"{date(2000, 1, 1) + timedelta(day)},{label},ok,{day}.5\n" for label in labels for day in range(days)
    )
    found = read("day,branch,status,sales\n" + "".join(rows))
    assert found.names == list(map(str, labels))
    assert_array_equal(found[1], np.arange(days) + 0.5)


def test_more_ids_than_the_first_rows_show(read):
    rows = (f"{branch},2024-01-0{day},{day}.5\n" for day in range(1, 5) for branch in range(2500))
    assert read("branch,date,sales\n" + "".join(rows)).lengths.tolist() == [4] * 2500


@pytest.mark.parametrize("alarms", [(), (2500,), (2100, 2101, 2900)])
def test_a_status_is_no_id(read, alarms):
    found = read(
        "t,status,v\n" + "".join(f"{t},{'alarm' if t in alarms else 'ok'},0.5\n" for t in range(3000))
    )
    assert (found.names, found.lengths.tolist()) == (["v"], [3000])


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 12)), min_size=1, max_size=40))
def test_no_row_is_lost_or_misplaced(rows):
    ids, times = zip(*rows, strict=True)
    found = from_object({"unique_id": ids, "ds": times, "y": np.arange(len(rows)) + 0.5})
    for index, name in enumerate(found.names):
        expected = sorted((row for row in range(len(rows)) if ids[row] == name), key=times.__getitem__)
        assert_array_equal(found[index][~np.isnan(found[index])], np.add(expected, 0.5))


def test_a_large_shuffled_table_with_holes_and_a_covariate():
    random = np.random.default_rng(0)
    full = random.normal(size=(3, 800_000))
    full[:, 1:-1][random.random((3, 799_998)) < 0.01] = nan
    ids, times = random.permutation(np.argwhere(~np.isnan(full))).T
    table = {"unique_id": ids, "ds": times, "y": full[ids, times], "x": -full[ids, times]}
    found = from_object(pa.table(table), DataSpec(covariates="x"))
    assert_array_equal(found.values, full[list(map(int, found.names))].ravel())
    assert_array_equal(found.inputs[:, 0], -found.values)


@pytest.mark.parametrize(
    ("name", "times", "following"),
    [
        ("date", ["2023-11-30", "2023-12-31", "2024-01-31"], ["2024-02-29", "2024-03-31"]),
        ("date", ["2023-07-15", "2023-08-15", "2023-09-15"], ["2023-10-15", "2023-11-15"]),
        ("date", ["2023-07-01", "2023-07-29", "2023-08-26"], ["2023-09-23", "2023-10-21"]),
        ("date", ["2023Q3", "2023Q4"], ["2024-01-01", "2024-04-01"]),
        ("date", ["2024-W01", "2024-W02"], ["2024-01-15", "2024-01-22"]),
        ("date", ["Nov-60", "Dec-60"], ["1961-01-01", "1961-02-01"]),
        ("date", ["01/11/2023", "01/12/2023", "01/01/2024"], ["2024-02-01", "2024-03-01"]),
        ("date", [f"2024-01-{day:02}" for day in (4, 5, 8, 9, 10, 11)], ["2024-01-12", "2024-01-15"]),
        ("date", [45292, 45293], ["2024-01-03", "2024-01-04"]),
        ("date", [202311, 202312], ["2024-01-01", "2024-02-01"]),
        ("year", [2021, 2022, 2023], ["2024-01-01", "2025-01-01"]),
        ("year,month", ["2023,Nov", "2023,Dec"], ["2024-01-01", "2024-02-01"]),
        ("date,hour", ["2024-01-01,23", "2024-01-01,24"], ["2024-01-02 01:00:00", "2024-01-02 02:00:00"]),
        ("date,time", ["20240101,2200", "20240101,2230"], ["2024-01-01 23:00:00", "2024-01-01 23:30:00"]),
        ("month", [45292, 45323, 45352], ["2024-04-01", "2024-05-01"]),
        ("t", [4e-9, 8e-9], ["1.2e-08", "1.6e-08"]),
        ("ts", [1704067200000, 1704067260000], ["2024-01-01 00:02:00+00:00", "2024-01-01 00:03:00+00:00"]),
        ("t", [0.5, 0.75], ["1.0", "1.25"]),
        ("ds", [7, 8], ["9", "10"]),
    ],
)
def test_the_times_that_follow(read, name, times, following):
    axes = read(stamped(times, name)).axes
    assert axes["pace"] != Pace.IRREGULAR
    assert list(map(str, next_times(axes, 2, time_type(axes)).to_pylist())) == following


def test_days_follow_the_wall_clock(read):
    axes = read(stamped(["2024-03-29", "2024-03-30", "2024-03-31"]), timezone="Europe/Rome").axes
    assert str(next_times(axes, 1, time_type(axes))[0]) == "2024-04-01 00:00:00+02:00"
