"""Dates in their less usual forms, time zones and durations."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from harness.common.errors import InputError
from harness.data.table import load_table
from harness.settings.data import DataOptions
from support.frames import saved_workbook

CLOCKS = [datetime(2023, 1, 13, 9) + timedelta(days=17 * n, hours=n % 9) for n in range(40)]


def seconds(clocks, zone="UTC"):
    return [clock.replace(tzinfo=ZoneInfo(zone)).timestamp() for clock in clocks]


def exactly(values):
    return pytest.approx(values, rel=0, abs=1e-3)


def test_compact_times_are_dates(sample, columns):
    written = pd.read_csv(sample("compact_times.csv"))["sold"]
    expected = seconds(datetime.strptime(cell, "%Y%m%dT%H%M%S") for cell in written)
    assert columns(load_table(sample("compact_times.csv")))["sold"] == expected


@pytest.mark.parametrize(
    "layout",
    ["%Y%m%dT%H%M", "%Y%m%dT%H%M%SZ", "%Y%m%d_%H%M%S", "%Y%m%d %H%M%S", "%Y%m%d%H%M%S"],
)
def test_every_compact_layout_is_read(column_file, columns, layout):
    path = column_file([clock.strftime(layout) for clock in CLOCKS])
    assert columns(load_table(path))["x"] == seconds(CLOCKS)


def test_dates_that_became_numbers_are_dates_again(column_file, columns):
    days = [datetime(clock.year, clock.month, clock.day) for clock in CLOCKS]
    counts = [(day - datetime(1899, 12, 30)).days for day in days]
    for name, cells in [
        ("x", [f"{day:%Y%m%d}" for day in days]),
        ("SaleDate", counts),
        ("date_sold", [f"{n},0" for n in counts]),
    ]:
        path = column_file(cells, name)
        for source in (path, pd.read_csv(path, sep="\t")):
            assert columns(load_table(source))[name] == seconds(days)
    unnamed = load_table(column_file(counts))
    assert columns(unnamed)["x"] == counts and "data.date" in unnamed.notes[0]
    assert load_table(column_file(range(20230101, 20230199))).entries[0].role == "numeric"


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/Berlin", "Asia/Kolkata"])
@pytest.mark.parametrize("layout", [None, "%Y-%m-%d %H:%M:%S%z", "%a, %d %b %Y %H:%M:%S %z"])
@pytest.mark.slow
def test_times_without_a_zone_are_in_the_models(column_file, as_learnt, zone, layout):
    zoned = pd.DataFrame({"x": pd.DatetimeIndex(CLOCKS, tz=zone), "z": 1, "y": [1, 5, 2, 7] * 10})
    training = column_file(zoned["x"].dt.strftime(layout)) if layout else zoned
    in_utc = zoned.assign(x=zoned["x"].dt.tz_convert("UTC"))
    for new in (
        zoned,
        in_utc,
        zoned.assign(x=CLOCKS),
        column_file(CLOCKS, file="naive.csv"),
        column_file(in_utc["x"].dt.strftime("%Y-%m-%dT%H:%MZ"), file="utc.csv"),
    ):
        assert as_learnt(training, new) == exactly(seconds(CLOCKS, zone))


def test_a_model_without_a_zone_reads_the_clock_as_written(column_file, as_learnt):
    new = column_file([f"{clock}+05:30" for clock in CLOCKS], file="new.csv")
    assert as_learnt(column_file(CLOCKS), new) == exactly(seconds(CLOCKS))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["24:00", "36:30", "7:15"], [86_400, 131_400, 26_100]),
        (["43:07", "1:02:03", "12:30"], [2587, 3723, 750]),
        (["1:23.4", "0:59.25", "2:00"], [83.4, 59.25, 120]),
        (["0 days 07:30:00", "2 days 00:00:01.5", "-1 days +23:00:00"], [27_000, 172_801.5, -3600]),
    ],
)
def test_durations_are_seconds(column_file, columns, cells, values):
    table = load_table(column_file(cells))
    assert (table.entries[0].role, columns(table)["x"]) == ("numeric", exactly(values))


def test_a_workbooks_durations_can_be_typed_as_they_are_shown(column_file, as_learnt, tmp_path):
    lengths = [timedelta(minutes=30 * n) for n in range(1, 30)]
    book = saved_workbook(tmp_path / "book.xlsx", lengths, "[h]:mm")
    new = column_file(["24:00", "1:30:00", "5400"])
    assert as_learnt(book, new) == exactly([86_400, 5400, 5400])
    assert as_learnt(book, book) == exactly([length.total_seconds() for length in lengths])


def test_two_parts_keep_the_meaning_that_they_had_in_training(column_file, as_learnt):
    new = column_file(["12:30"], file="new.csv")
    assert as_learnt(column_file(["43:07", "1:02:03", "55:00"]), new) == exactly([750])
    with pytest.raises(InputError, match="'12:30', which is not a number"):
        as_learnt(column_file([7.5, 8, 12]), new)


@pytest.mark.parametrize(
    "odd", ["9999-12-31T23:59-05:00", "0001-01-01T00:00", "2024-01-01T10:00+99"]
)
def test_a_placeholder_among_zoned_times_spoils_no_other(column_file, columns, odd):
    zoned = [clock.replace(tzinfo=ZoneInfo("Europe/Paris")).isoformat() for clock in CLOCKS]
    table = load_table(column_file([*zoned, odd]), options=DataOptions(date="x"))
    assert columns(table)["x"][:-1] == seconds(CLOCKS, "Europe/Paris")


@pytest.mark.parametrize(
    ("learnt", "odd"),
    [
        (["56:32", "83:41", "4:28"], "1:10:00"),
        (["56:32", "83:41", "4:28"], "50:00.5"),
        (["18:40:00", "27:40:00", "1:20:00"], "10:00"),
    ],
)
def test_a_form_of_duration_that_training_does_not_settle_is_refused(
    column_file, as_learnt, columns, learnt, odd
):
    training = column_file(learnt)
    assert as_learnt(training, training) == exactly(columns(load_table(training))["x"])
    with pytest.raises(InputError, match=f"row 3 has '{odd}'.*may be hours or minutes"):
        as_learnt(training, column_file([learnt[0], odd], file="new.csv"))
