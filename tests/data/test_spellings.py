"""One table, saved in many ways, always gives the same series."""

import gzip
import io
import zipfile
from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from garbf.errors import InputError

DAYS = [datetime(2024, 1, 1) + timedelta(days) for days in range(40)]
LOAD = 900 + 137.5 * np.arange(40)
TEMP = 1.25 * np.arange(40) - 3


def table(mark=",", date="%Y-%m-%d", number=str, header=("date", "load", "temp"), end="\n"):
    rows = [(day.strftime(date), number(a), number(b)) for day, a, b in zip(DAYS, LOAD, TEMP, strict=True)]
    return "".join(mark.join(row) + end for row in [header, *rows])


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", text)
    return buffer.getvalue()


CLEAN = table()
FORMS = {
    "semicolons": table(";"),
    "tabs": table("\t"),
    "bars": table("|"),
    "aligned": table("   "),
    "spaced": table(", "),
    "decimal comma": table(";", number=lambda x: str(x).replace(".", ",")),
    "thousands points": table(";", number=european),
    "thousands commas": table(number=lambda x: f'"{x:,.2f}"'),
    "currency": table(number=lambda x: f"${x}" if x > 0 else f"(${-x})"),
    "minus sign": CLEAN.replace(",-", ",−"),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": table("\t", end="\r\n").encode("utf-16"),
    "cp1252": ("Température à Genève, °C\n" + CLEAN).encode("cp1252"),
    "crlf": table(end="\r\n"),
    "cr": table(end="\r"),
    "doubled cr": table(end="\r\r\n"),
    "trailing delimiter": table(end=",\n"),
    "title": "Load in 2024\n\n" + CLEAN,
    "padded title": "Load in 2024,,\n,,\n" + CLEAN,
    "details": "Exported,2024-03-01\nRows,40\n\n" + CLEAN,
    "table of details": "lat,lon,height\n52.5,13.4,38\n\n" + CLEAN,
    "comments": "# made in 2024, by hand\n" + CLEAN.replace("2024-01-20", "# checked\n2024-01-20"),
    "commented header": "# " + CLEAN,
    "units": CLEAN.replace("temp\n", "temp\n,kW,°C\n"),
    "groups": "When,Meter,Meter\n" + CLEAN,
    "sep line": "sep=;\n" + table(";"),
    "footer": CLEAN + ",,\nSource: the meter, 2024\n",
    "total": CLEAN + "Total,143250,855\n",
    "empty rows": CLEAN.replace("2024-01-20", "\n,,\n2024-01-20") + "\n\n",
    "two exports": CLEAN.replace("2024-01-20", "date,load,temp\n2024-01-20"),
    "letter case": table(header=("DATE", " Load", "TEMP ")),
    "psql": table(" | ", "%F %T").replace("temp\n", "temp\n-----+-----+----\n") + "(40 rows)\n",
    "degrees": table(number=lambda x: f"{x} °C"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
} | {
    date: table(";", date)
    for date in (
        *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%Y%m%d", "%d-%b-%Y", "%d-%b-%y"),
        *("%B %d, %Y", "%a, %d %b %Y", "%Y-%m-%dT%H:%M:%S", "%m/%d/%Y %I:%M %p", "%Y年%m月%d日", "%d%b%Y"),
        *("%Y-%m-%d %H:%M:%S.%f000", "%Y%m%dT%H%M%S", "%d.%m.%Y %H:%M"),
        *("%a %b %d %T %Y", "%d/%b/%Y:%T", "%b %d, %Y at %I:%M\u202f%p", "%b %d, %Y @ %T.000", "%F %T IST"),
    )
}


@pytest.mark.parametrize("form", FORMS)
def test_gives_the_clean_result(read, form):
    found = read(FORMS[form])
    assert [name.lower() for name in found.names] == ["load", "temp"]
    assert_array_equal(found.values, [*LOAD, *TEMP])
    assert found.axes.tolist() == read(CLEAN).axes.tolist()


@pytest.mark.parametrize("form", ["title", "footer", "total", "units", "decimal comma", "cp1252"])
def test_says_what_it_skipped_or_guessed(read, form):
    assert read(FORMS[form]).notes
    assert not read(CLEAN).notes


@pytest.mark.parametrize(
    ("text", "series"),
    [
        ("3\n1\n2\n", {"table": [3, 1, 2]}),
        ("v\n3\n\n2\n\n", {"v": [3, np.nan, 2]}),
        ("v\nNA\n3\n?\n", {"v": [np.nan, 3, np.nan]}),
        ("NaN\n3\n4\n", {"table": [np.nan, 3, 4]}),
        ("v\n1,5\n2,25\n", {"v": [1.5, 2.25]}),
        ("1,5\n2,05\n", {"table": [1.5, 2.05]}),
        ("4,5\n2,7\n", {"column 1": [4, 2], "column 2": [5, 7]}),
        ("4,5 1,5\n2,7 2,5\n", {"column 1": [4.5, 2.7], "column 2": [1.5, 2.5]}),
        (",v\n0,5\n1,3\n4,4\n", {"v": [5, 3, 4]}),
        (",0\n0,5.5\n1,3.5\n", {"0": [5.5, 3.5]}),
        ("0,1\n0.5,2.5\n1.5,0.5\n", {"0": [0.5, 1.5], "1": [2.5, 0.5]}),
        ('"v" "w"\n"1" 5 6\n"2" 3 2\n', {"v": [5, 3], "w": [6, 2]}),
        ("No,v\n1,5\n2,3\n3,4\n", {"v": [5, 3, 4]}),
        ("y\n0\n1\n2\n", {"y": [0, 1, 2]}),
        ("a,b\n5,2\n3,4\n6", {"a": [5, 3, 6], "b": [2, 4, np.nan]}),
        ("a,b\n5,2\n3,4\nTotal,6\n", {"a": [5, 3], "b": [2, 4]}),
        ("a,a\n5,2\n3,4\n", {"a": [5, 3], "a (2)": [2, 4]}),
        ('v,remark\n5,"one\n2, three, 4"\n3,5" nail\n4,\n', {"v": [5, 3, 4]}),
        ("a\tb\tc\n5\t\t1\n3\t4\t\n", {"a": [5, 3], "b": [np.nan, 4], "c": [1, np.nan]}),
        ("time,v\n9.5,5\n1.25,3\n7,4\n3.1,1\n", {"time": [9.5, 1.25, 7, 3.1], "v": [5, 3, 4, 1]}),
        ("t,v\n2,5\n0,3\n1,4\n", {"v": [3, 4, 5]}),
        ("time,v\n23:00,5\n00:00,3\n01:00,4\n", {"v": [5, 3, 4]}),
        ("a,1,5,3,4\nb,2,6\nc,1,2,7\n", {"a": [1, 5, 3, 4], "b": [2, 6], "c": [1, 2, 7]}),
        ("land,code,2020,2021,2022\nItaly,I,1,,3\nPeru,P,4,5,\n", {"Italy": [1, np.nan, 3], "Peru": [4, 5]}),
        ("v\n#DIV/0!\n3\n4\n", {"v": [np.nan, 3, 4]}),
        (
            "id,date,v\n,,-\nx,2024-01-01,5\n7,2024-01-01,3\n7,2024-01-02,4\n7,2024-01-03,1\n",
            {"x": [5], "7": [3, 4, 1]},
        ),
        ("k,V1,V2,V3,V4\n,-,-,-,-\na,1,5,3,4\nb,2,6,1,1\n", {"a": [1, 5, 3, 4], "b": [2, 6, 1, 1]}),
        ("P,Low,Low,Top\nT,A,B,A\n2024-01-01,5,3,4\n", {"Low/A": [5], "Low/B": [3], "Top/A": [4]}),
        ("made,period,v\n2024-03-15,2,5\n2024-03-15,1,3\n2024-03-15,3,4\n", {"v": [3, 5, 4]}),
        ("week,v\n202251,5\n202252,3\n202301,4\n", {"v": [5, 3, 4]}),
        ("time,v\n0,5\n1.5e-6,3\n3e-6,4\n4.5e-6,1\n", {"v": [5, 3, 4, 1]}),
        ("5,3,4,8,1\n", {"row 1": [5, 3, 4, 8, 1]}),
    ],
)
def test_small_shapes(read, text, series):
    found = read(text)
    np.testing.assert_equal(
        dict(zip(found.names, (found[i].tolist() for i in range(len(found))), strict=True)), series
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_keep_their_letters(read, encoding):
    names = ["Größe", "Débit m³/s"]
    assert read(table(header=("date", *names)).encode(encoding)).names == names


def test_letters_far_below_a_plain_start(read):
    found = read('"unique_id","ds","y"\n' + '"meter-0",1,2.5\n' * 20_000 + "Zürich,1,2\n Zu\u0308rich,2,3\n")
    assert found.names == ["meter-0", "Zürich"]


def test_long_rows(read):
    assert read((",".join(["1234567.890123456"] * 8000) + "\n") * 2).lengths.tolist() == [8000, 8000]


def test_a_fraction_after_many_whole_numbers(read):
    assert read("v\n" + "1\n" * 50_000 + "1.5\n").values[-1] == 1.5


@pytest.mark.parametrize(
    ("text", "message", "setting", "first"),
    [
        ("date;v\n2024-01-01;1,234\n2024-01-02;2,345\n", 'decimal = ","', {"decimal": ","}, 1.234),
        ("date;v\n2024-01-01;1.234\n2024-01-02;987\n", 'decimal = ","', {"decimal": ","}, 1234),
        ("date,v\n30-Jan,7\n31-Jan,8\n01-Feb,9\n02-Feb,6\n", "a day or a year", {"time": []}, 7),
        ("site,t,v\na,1,7\n,2,8\n,3,9\nb,1,6\n,2,5\n,3,4\n", "only in its first row", {"id": []}, 7),
        ("date,v\n01/02/2024,7\n01/03/2024,8\n", "%d/%m/%Y", {"date_format": "%d/%m/%Y"}, 7),
        ("date,v\n2024-01-01,7\n2024-01-02,off\n2024-01-03,8\n", "row 2.*'off'", {"missing": "OFF"}, 7),
        ("date,v\nd1 2024,7\nd2 2024,8\n", "date_format", {"date_format": "d%j %Y"}, 7),
        ("date,v\n2024-01-01,7\n,8\n2024-01-03,9\n", r"row 2.*time = \[\]", {"time": []}, 7),
    ],
)
def test_doubt_names_the_setting_that_settles_it(read, text, message, setting, first):
    with pytest.raises(InputError, match=message):
        read(text)
    assert read(text, **setting).values[0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("date,v\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "row 2.*3 cells"),
        ('a,b,c\n1,2,"x\n3,4,y\n6,7,z\n8,9,w\n', "quotation"),
        ("v\n" + "1.5\n" * 700_000 + "1,5\n2\n", "row 700,001.*'1,5'"),
        ("date,v\n2024-01-30,1\n2024-02-31,2\n2024-03-01,3\n", "row 2.*2024-02-31"),
        ("t,v\n2024-01-01 00:00Z,1\n2024-01-01 01:00,2\n", "offset"),
        ('[{"v": 1}]', "JSON"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (b"PAR1 and no more", "Parquet"),
        (bytes(range(256)) * 4, "neither text"),
        (b"1," * (17 << 20), "limit"),
        (gzip.compress(b"\n" * (70 << 20), 6), "times its size"),
    ],
    ids=range(13),
)
def test_refuses(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_interleaved_ids_that_look_like_numbers(read):
    rows = "".join(f"{name},{step}.5\n" for step in range(9) for name in ("007", "07", "7", "NA"))
    assert read("series,value\n" + rows).names == ["007", "07", "7", "NA"]


def test_a_flag_does_not_cut_series_in_two(read):
    cases = [(store, dept, day) for store in (1, 2) for dept in (1, 2) for day in range(10, 25)]
    rows = "".join(f"{s},{d},2024-01-{day},{day}.5,{at % 7 == 0}\n" for at, (s, d, day) in enumerate(cases))
    assert read("store,dept,date,sales,promotion\n" + rows).names == ["1/1", "1/2", "2/1", "2/2"]


def test_a_label_that_some_rows_lack_is_not_their_whole_name(read):
    text = (
        "province,country,2020,2021,2022,2023\n,Italy,1,2,3,4\nQuebec,Canada,5,6,7,8\nYukon,Canada,1,2,3,5\n"
    )
    assert read(text).names == ["Italy", "Quebec/Canada", "Yukon/Canada"]


def test_two_rows_run_together_at_the_end_cost_no_other(read):
    found = read("a,b\n2,7\n5,4\n3,8\n9,1\n6,24,5\n")
    assert found[0].tolist() == [2, 5, 3, 9]
    assert "6,24,5" in found.notes[0]
    with pytest.raises(InputError, match="3 cells"):
        read("a,b\n" + "2,7\n5,4\n" * 9 + "6,2,5\n" * 2)
