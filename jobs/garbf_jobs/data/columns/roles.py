"""Decides which columns name a row's series, which are predicted, and which are left out."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from garbf.errors import InputError
from garbf_jobs.data.cells import Kind, listing, words
from garbf_jobs.data.columns.times import calendar_part
from garbf_jobs.data.numbers import Numbers
from garbf_jobs.data.series.knots import Integers
from garbf_jobs.data.spec import DataSpec
from garbf_jobs.data.table import Table, flat

_SURE_IDS = ("unique id", "series id", "series name", "item id", "series")
_TARGETS = ("y", "value")
_NEVER_READINGS = {"id", "station", "store", "item", "sku"}
_LIKELY_IDS = _NEVER_READINGS | {"symbol", "ticker", "sensor", "device", "host", "meter"}
_LIKELY_LABELS = {"name", "key", "entity", "city", "country", "region", "site", "metric", "variable", "group"}
_COUNTER = re.compile(
    r"unnamed \d+|index( level \d+)?|level 0|idx|no|nr|row( ?(id|no|number|nr))?|id|i|n|obs|record"
)


def named_ids(table: Table, taken: Sequence[str], ticks: Integers | None) -> list[str]:
    """Columns whose names say that they are ids, unless they only number the rows."""
    spoken = {name: words(name) for name in table.names if name not in taken}
    valued = any(name.lower() in _TARGETS for name in table.names)
    for sure in _SURE_IDS:
        for name in (name for name in spoken if " ".join(spoken[name]) == sure):
            doubtful = sure == "series" and table.kinds[name] is Kind.NUMBER and not valued
            if _could_label(table, name) and (not doubtful or _in_runs(table, name)):
                return [name]
    crowded = ticks is not None and len(np.unique(ticks)) <= 2  # the first rows show each id once at most
    found = []
    for name, parts in spoken.items():
        worded = table.kinds[name] is Kind.TEXT
        likely = _LIKELY_IDS | _LIKELY_LABELS if worded else _NEVER_READINGS if ticks is None else set()
        named = parts[-1:] == ["id"] or " ".join(parts) in likely
        if named and _could_label(table, name):
            levels = len(flat(table.sample[name]).unique())
            if 2 * levels <= len(table.sample) or (crowded and worded and len(table.sample) > 2):
                found.append(name)
    return found if ticks is not None else found[:1]


def separating_ids(
    table: Table, rows: pa.RecordBatch, ticks: Integers, ids: list[str], spare: list[str], targeted: bool
) -> list[str]:
    """`ids` and as few `spare` columns as leave each series one row a time; or just `ids`, if none do."""
    codes = {
        name: np.asarray(flat(rows[name]).dictionary_encode("encode").indices)
        for name in [*ids, *spare]
        if name in ids or _could_label(table, name)
    }

    def repeats(columns: list[str]) -> float:
        return _repeats(np.column_stack([ticks, *(codes[name] for name in columns)]))

    def plausible(name: str) -> bool:
        """Counters and readings tell rows apart too, but do not recur at every time."""
        times, levels = len(np.unique(ticks)), codes[name].max() + 1
        if table.kinds[name] is not Kind.NUMBER or _LIKELY_IDS.intersection(words(name)):
            return bool(times <= 2 or 1.5 * levels <= len(ticks))
        return bool(times > 2 and levels * times <= 1.5 * len(ticks))

    chosen, left = list(ids), repeats(ids)
    while left > 0.05:
        options = [name for name in codes if name not in chosen and plausible(name)]
        gains = {name: gain for name in options if (gain := left - repeats([*chosen, name])) > 0}
        if not gains:
            return ids
        chosen.append(max(gains, key=lambda name: (table.kinds[name] is not Kind.NUMBER, gains[name])))
        left = repeats(chosen)
    for name in chosen[len(ids) :]:  # a flag, such as a promotion's, helps only until the true ids are found
        if repeats(fewer := [other for other in chosen if other != name]) <= left:
            chosen = fewer
    readings = [name for name in spare if table.kinds[name] is Kind.NUMBER and name not in chosen]
    return [name for name in table.names if name in chosen] if readings or targeted else ids


def choose_targets(
    table: Table, times: list[str], taken: Sequence[str], numbers: Numbers, spec: DataSpec
) -> list[str]:
    if spec.columns:
        return table.find("columns", spec.columns)
    free = [name for name in table.names if name not in taken and name not in times]
    if {"ds", "y"} <= {name.lower() for name in table.names} and "y" in map(str.lower, free):
        reasons = {name: "the target is y" for name in free if name.lower() != "y"}
    else:
        several = sum(table.kinds[name] is Kind.NUMBER for name in free) > 1
        reasons = {name: why for name in free if (why := _unfit(table, name, times, numbers, several))}
    for reason in dict.fromkeys(reasons.values()):
        names = [name for name in reasons if reasons[name] == reason]
        hint = " If it names each row's series, set `id`." if reason == "not numbers" and not times else ""
        if reason != "empty":
            table.notes.append(f"Left out {listing(names)}: {reason}.{hint}")
    targets = [name for name in free if name not in reasons]
    if not targets:
        held = [f": {name!r} holds {listing(cells[:1])}" for name in free if (cells := table.cells(name))]
        raise InputError(f"no column of numbers is left to predict{''.join(held[-1:])}")
    if len(targets) > 1 and table.unnamed.issuperset(targets) and table.delimiter:
        table.notes.append(
            "The columns have no names, and each is a series. `columns` picks some by position."
        )
    return targets


def _unfit(table: Table, name: str, times: list[str], numbers: Numbers, several: bool) -> str | None:
    """Why a column is no series."""
    kind = table.kinds[name]
    headed = len(table.unnamed) < len(table.names)
    if kind is Kind.EMPTY:
        may_start_late = not headed and table.length > len(table.sample) and name != table.names[-1]
        return "empty" if name in table.unnamed and not may_start_late else None
    if kind is not Kind.NUMBER:
        return "not numbers" if kind is Kind.TEXT else "dates or times that do not order the rows"
    if not several:
        return None
    if words(name)[1:][-1:] == ["id"]:
        return "an id"
    first, named = name == table.names[0], bool(_COUNTER.fullmatch(" ".join(words(name))))
    if not (first or named or (times and (calendar_part(name) or table.names.index(name) <= len(times)))):
        return None
    try:
        values = numbers.column(table.sample[name])
        year = (
            numbers.column(table.sample[times[0]]) if times and table.kinds[times[0]] is Kind.NUMBER else None
        )
    except InputError:
        return None
    whole = bool((np.floor(values) == values).all())
    if year is not None and not whole and (np.floor(values) == year).all():
        return "the date again, in years"
    if whole and times and calendar_part(name):
        return "part of the date"
    counts = whole and len(values) > 1 and (np.diff(values) == 1).all()
    index = (first and headed and name in table.unnamed) or name.startswith(("Unnamed: 0", "__index_level_"))
    if whole and index:
        return "a row counter"
    from_start = first and values[0] in (0, 1) and bool(table.delimiter) and name.lower() not in _TARGETS
    return "a row counter" if counts and (named or from_start) else None


def _in_runs(table: Table, name: str) -> bool:
    cells = table.sample[name].to_pylist()
    return len(table.names) > 1 and 2 * len(list(groupby(cells))) <= min(len(cells), 2 * len(set(cells)))


def _could_label(table: Table, name: str) -> bool:
    cells = table.cells(name) if table.kinds[name] is Kind.NUMBER else []
    plain = table.kinds[name] is not Kind.DATE and not table.is_opaque(name)
    return plain and not any(re.search(r"\d[.,]\d*[1-9]", c) for c in cells)


def _repeats(keys: Integers) -> float:
    """The share of rows whose key came before."""
    ordered = keys[np.lexsort(keys.T)]
    return float((ordered[1:] == ordered[:-1]).all(axis=1).sum() / len(keys))
