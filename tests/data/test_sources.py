"""Formats, folders, generators and Python objects."""

import bz2
import json
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from garbf.errors import InputError
from garbf_jobs.data import DataSpec, from_object, load

LONG = {
    "unique_id": ["b", "a", "b", "a"],
    "ds": [datetime(2024, 1, d) for d in (2, 1, 1, 2)],
    "y": [2, 3, 1, None],
}


@pytest.mark.parametrize("write", [pq.write_table, pyarrow.feather.write_feather])
def test_binary_tables(tmp_path, write):
    write(pa.table(LONG), tmp_path / "long")
    found = load(DataSpec(path="long"), tmp_path)
    assert found.names == ["b", "a"]
    assert_array_equal(found.values, [1, 2, 3, np.nan])


@pytest.mark.parametrize(
    "table",
    [
        LONG,
        pa.table(LONG),
        pl.DataFrame(LONG),
        pl.DataFrame(LONG).cast({"unique_id": pl.Categorical, "ds": pl.Date}).lazy(),
        pd.DataFrame(LONG, index=[7, 5, 3, 1]),
        pd.DataFrame(LONG).set_index(["unique_id", "ds"]),
        pd.DataFrame(LONG).pivot(index="ds", columns="unique_id", values="y")[["b", "a"]].to_period("D"),
    ],
)
def test_tables_in_python(table):
    found = from_object(table)
    assert found.names == ["b", "a"]
    assert_array_equal(found.values, [1, 2, 3, np.nan])


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pl.Series, pa.array, np.ma.array])
def test_one_series_in_python(make):
    assert_array_equal(from_object(make([0, 1, 2])).values, [0, 1, 2])


def test_arrays(tmp_path):
    matrix = np.arange(12, dtype=">f4").reshape(4, 3)
    for array in matrix, matrix.T, matrix.T.astype(float, order="C"):
        np.save(tmp_path / "a.npy", array)
        assert_array_equal(load(DataSpec(path="a.npy"), tmp_path).values, matrix.T.ravel())
    found = load(DataSpec(path="a.npy", covariates=1, columns=3, missing=5), tmp_path)
    assert_array_equal(found.values, [2, np.nan, 8, 11])
    assert_array_equal(found.inputs, matrix[:, :1])
    np.save(tmp_path / "a.npy", np.array([{}]))
    with pytest.raises(InputError, match="array of numbers"):
        load(DataSpec(path="a.npy"), tmp_path)


def test_a_folder_and_a_glob(tmp_path, monkeypatch):
    (folder := tmp_path / "takes [1]").mkdir()
    soundfile.write(folder / "duet.WAV", [[0.5, 0.25], [0, -0.5]], 8000, format="WAV")
    (folder / "solo.txt").write_text("1\n2\n")
    (folder / "README.txt").write_text("Two takes")
    monkeypatch.setenv("TAKES", "takes*")
    found = load(DataSpec(path="takes [1]"), tmp_path)
    assert found.names == ["duet/channel 1", "duet/channel 2", "solo"]
    assert_array_equal(found.values, [0.5, 0, 0.25, -0.5, 1, 2])
    assert load(DataSpec(path="$TAKES/s*.txt"), tmp_path).names == ["solo"]
    with pytest.raises(InputError, match="no file matches"):
        load(DataSpec(path="*.csv"), tmp_path)


def test_a_long_table_continues_across_files(tmp_path):
    for part in 0, 1:
        pq.write_table(pa.table(LONG).slice(2 * part, 2), tmp_path / f"part-{part}.parquet")
    assert_array_equal(load(DataSpec(path="."), tmp_path).values, [1, 2, 3, np.nan])


def test_tsf(read):
    head = "@attribute name string\n@attribute start date\n@frequency monthly\n@data\n"
    found = read(head + "T1:2020-01-01 00-00-00:1,?,3\n", "m.tsf")
    assert_array_equal(found.values, [1, np.nan, 3])
    assert found.axes["last"].astype("M8[us]") == np.datetime64("2020-03-01")
    with pytest.raises(InputError, match="line 5"):
        read(head + "T1:1,2\n", "m.tsf")


def workbook(path, cells, merged=""):
    rows = "".join(f'<row><c r="{place}"><v>{value}</v></c></row>' for place, value in cells.items())
    link = '<Relationships><Relationship Id="r" Type="{}" Target="{}"/></Relationships>'.format
    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("_rels/.rels", link(f"{schema}/officeDocument", "xl/workbook.xml"))
        book.writestr("xl/workbook.xml", '<workbook><sheets><sheet name="S" r:id="r"/></sheets></workbook>')
        book.writestr("xl/_rels/workbook.xml.rels", link(f"{schema}/worksheet", "worksheets/1.xml"))
        merges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' if merged else ""
        book.writestr("xl/worksheets/1.xml", f"<worksheet><sheetData>{rows}</sheetData>{merges}</worksheet>")
    return DataSpec(path=str(path))


def test_workbooks(tmp_path):
    assert_array_equal(
        load(workbook(tmp_path / "a.xlsx", {"B2": 1.5, "B3": 4, "B5": 2})).values, [1.5, 4, np.nan, 2]
    )
    with pytest.raises(InputError, match="limit"):
        load(workbook(tmp_path / "a.xlsx", {"A1": 1, "XFD1048576": 2}))


def test_a_merged_year_holds_for_all_its_months(tmp_path):
    cells = {"A1": 2023, "B1": 11, "C1": 0.5, "B2": 12, "C2": 2.5, "A3": 2024, "B3": 1, "C3": 1.5}
    found = load(workbook(tmp_path / "a.xlsx", cells, "A1:A2"))
    assert_array_equal(found.values, [0.5, 2.5, 1.5])


def test_generators():
    found = load(DataSpec(generator="nlar", length=50, count=2, seed=3))
    assert found.names == ["nlar-3", "nlar-4"]
    assert_array_equal(found[1], load(DataSpec(generator="nlar", length=50, seed=4))[0])


SETTLED = {
    "airquality.xlsx": {"missing": -200},
    "airquality_semicolon_decimalcomma.csv": {"missing": -200},
    "co2_comment_header.txt": {"missing": -99.99},
    "silso_no_header_semicolon.csv": {"columns": 4},
}


def test_files_as_their_publishers_save_them(data):
    for name, right in json.loads((data / "awkward/READINGS.json").read_text()).items():
        path, settings = str(data / "awkward" / name), SETTLED.get(name, {})
        for setting in settings:
            assert setting in " ".join(load(DataSpec(path=path, missing=[])).notes), name
        found = load(DataSpec(path=path, fill_gaps=False, **settings))
        first = found[0]
        assert len(found) == right["n_series"], name
        assert set(found.lengths) == set(np.atleast_1d(right["length"])), name
        assert len(found) == 1 or found.names == right.get("columns", found.names), name
        assert_allclose(
            [*first[:3], first[-1]], np.array([*right["first3"], right["last"]], float), err_msg=name
        )
        assert np.isnan(first).sum() == right["missing_in_series"], name
        if "start" in right:
            ends = np.array(found.axes[["first", "last"]][0].tolist(), "M8[us]")
            assert_array_equal(ends, np.array([right["start"], right["end"]], "M8[us]"), name)
            assert found.axes["repeats"][0] == right["duplicate_stamps"], name


def test_results_among_the_data_are_not_read_as_data(tmp_path):
    for name in ("a.csv", "runs/first/metrics.csv", "runs/first/journal.sqlite"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("v\n1\n2\n")
    for path in (".", "**/*", "runs/first/*.csv"):
        assert load(DataSpec(path=path), tmp_path).values.tolist() == [1, 2]


def test_bzip2_at_any_level(read):
    assert read(bz2.compress(b"v\n1\n2\n", 1)).values.tolist() == [1, 2]


def test_a_list_of_series_of_different_lengths():
    assert from_object([np.ones(5), [1, 2, 3]]).lengths.tolist() == [5, 3]
    with pytest.raises(InputError, match="`path`"):
        from_object("sales.csv")
