import io
import json
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from garbf.errors import InputError
from garbf_jobs.data import DataSpec
from garbf_jobs.job import load_job
from garbf_jobs.service import pipe
from garbf_jobs.service.pipe.roles import Hints
from serving import SMALL, create, signals


class Trickle(io.BytesIO):
    """Gives three bytes at a time, as a slow pipe might."""

    def read1(self, size):
        return self.read(3)


def through(text, model=None, source=io.BytesIO, tables=None, columns=(), ids=(), **data):
    sink = io.BytesIO()
    job = load_job({"models": [model or {"kind": "last"}]} | (tables or {}))
    faults = pipe.stream(
        job, source(text.encode()), sink, Hints(columns, ids, DataSpec(**data.get("job", data)))
    )
    if text.startswith("{"):
        return pa.Table.from_pylist(list(map(json.loads, sink.getvalue().splitlines()))), faults
    options = pyarrow.csv.ConvertOptions(column_types={"series": pa.string()})
    return pyarrow.csv.read_csv(io.BytesIO(sink.getvalue()), convert_options=options), faults


def pairs(table):
    return list(zip(table["series"].to_pylist(), table["value"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    "row", ["{name},{value},{heat}", '{{"id": "{name}", "value": {value}, "heat": {heat}}}']
)
def test_interleaved_streams_get_the_forecasts_of_run(row):
    *values, heat = signals(3, 50)
    lines = [row.format(name=f"s{at}", value=values[at][t], heat=heat[t]) for t in range(50) for at in (0, 1)]
    header = [] if row.startswith("{{") else ["series,value,heat"]
    table, _ = through("\n".join(header + lines), SMALL, tables={"data": {"covariates": ["heat"]}})
    expected = [create(SMALL).run(row, inputs=heat[:, None]) for row in values]
    np.testing.assert_array_equal(table["forecast"].to_numpy().reshape(50, 2).T, expected)


@pytest.mark.parametrize("source", [io.BytesIO, Trickle])
@pytest.mark.parametrize(
    ("text", "hints", "expected"),
    [
        ("1.5\n\nNA\n2", {}, [("value", 1.5), ("value", None), ("value", None), ("value", 2)]),
        ("\ufeffair temp\r\n1.5\r\n", {}, [("air temp", 1.5)]),
        ("007,1\n7,2\nNA,3\n", {"ids": ["1"]}, [("007", 1), ("7", 2), ("NA", 3)]),
        ("id,value\n007,1\n\n7,\n,\nid,value\nNA,3\n", {}, [("007", 1), ("7", None), ("NA", 3)]),
        ('a,1\n"é,b",2\n=1+1,3\n', {}, [("a", 1), ("é,b", 2), ("'=1+1", 3)]),
        ("2024-01-01 10:00,5\n", {}, [("value", 5)]),
        ("unique_id,ds,y\nH1,1,605\n", {}, [("H1", 605)]),
        (",value\n0,5\n1,6\n", {}, [("value", 5), ("value", 6)]),
        ("Export\n\ndate\tx\ty\n2024-01-01\t1\t2\n", {}, [("x", 1), ("y", 2)]),
        ("site;x;y\na;1,5;2\n", {"decimal": ","}, [("a/x", 1.5), ("a/y", 2)]),
        ("# note\n 1   2.5\n# more\n10  3\n", {"columns": ["2"]}, [("column 2", 2.5), ("column 2", 3)]),
        (
            "x,y\n1,ERR\n2,-999\n3,4\n",
            {"job": {"columns": ["y"], "missing": ["ERR", -999]}},
            [("y", None), ("y", None), ("y", 4)],
        ),
        ("series,value\na,1\n", {"job": {"columns": ["load"], "id": ["site"]}}, [("a", 1)]),
        ("date,site,load\n,,-\n2024-01-01,a\tb,1\n  \n2024-01-02,c,2\n", {}, [("a\tb", 1), ("c", 2)]),
        ("Station,Oslo\ntime,load\ns,kW\n0,5\n", {}, [("load", 5)]),
        ('{"value": 1, "unit": "kW", "host": "a"}\n', {}, [("a", 1)]),
        ("id,series,load\n1,a,5\n", {}, [("a", 5)]),
        ("week,store,item,sales\n1,7,2,5\n", {}, [("7/2", 5)]),
        ('{"series": 7, "value": 1}\n\n{"value": NaN, "series": 8}\n', {}, [("7", 1), ("8", None)]),
    ],
)
def test_layouts_are_read_alike_however_the_bytes_arrive(text, hints, expected, source):
    table, faults = through(text, source=source, **hints)
    assert (pairs(table), faults) == (expected, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5\n", "--column"),
        ("a;1,234\n", "--decimal"),
        ("a,b,c\n1,2\n", "does not fit"),
        ("x" * 2**21, "limit"),
        ('[\n{"value": 1}\n]', "object on each line"),
    ],
    ids=range(5),
)
def test_what_is_ambiguous_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        through(text)


def test_a_bad_line_is_named_and_costs_no_other(caplog):
    table, faults = through("series,value\na,1\na,oops\na,3,4\na,5\n")
    assert (pairs(table), faults) == ([("a", 1), ("a", None), ("a", 5)], 2)
    assert "line 3 has a gap: 'oops'" in caplog.text
    assert "line 4 is skipped" in caplog.text
    table, faults = through('{"value": 1}\nnull\n{"value": \n{"x": ' + "[" * 100_000 + '\n{"value": 2}')
    assert (table["value"].to_pylist(), faults) == ([1, 2], 3)


def test_cells_past_the_last_warning_still_become_gaps(caplog):
    table, faults = through("value\n" + "1\nERR\n$2\nNA\n" * 50)
    assert (table["value"].to_pylist(), faults) == ([1, None, 2, None] * 50, 50)
    assert caplog.text.count("has a gap") == 20


def test_seq_works_as_in_the_service():
    table, _ = through("seq,value\n0,1\n0,9\n3,2\n2,9\n")
    assert table["status"].to_pylist() == ["learnt", "repeated", "learnt", "late"]
    assert table["forecast"].to_pylist() == [1, 1, 2, 2]


def test_the_command_answers_each_line_before_the_next_is_written():
    command = [sys.executable, "-m", "garbf_jobs", "stream", "--model", "last"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for value in (3.0, 4.0):
            print(json.dumps({"series": "a", "value": value}), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["forecast"] == value
    assert process.returncode == 0
