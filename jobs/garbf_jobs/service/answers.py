"""The columns of an answer, as an Arrow table or ready for JSON."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from numpy.typing import NDArray

from garbf_cluster.live.shard import ANSWERS
from garbf_jobs.service.directory import STATUSES, statuses


def as_table(
    names: list[str],
    codes: NDArray[np.int64],
    rows: NDArray[np.void],
    answers: NDArray[np.float64],
    encoded: bool = False,
) -> pa.Table:
    """If `encoded`, the text columns are dictionaries."""
    series = pa.DictionaryArray.from_arrays(codes, pa.array(names, pa.string()))
    status = pa.DictionaryArray.from_arrays(statuses(rows["steps"]), STATUSES)
    if not encoded:
        series, status = series.dictionary_decode(), status.dictionary_decode()
    numbers = {name: pa.array(column, from_pandas=True) for name, column in _numbers(rows, answers).items()}
    return pa.table({"series": series} | numbers | {"status": status})


def as_lists(
    names: list[str], codes: NDArray[np.int64], rows: NDArray[np.void], answers: NDArray[np.float64]
) -> dict[str, Any]:
    series = np.array(names, object)[codes].tolist()
    status = np.array(STATUSES, object)[statuses(rows["steps"])].tolist()
    return {"series": series} | _numbers(rows, answers) | {"status": status}


def to_json(content: Any) -> bytes:
    """NaN and the infinities become null."""
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


def _numbers(rows: NDArray[np.void], answers: NDArray[np.float64]) -> dict[str, NDArray[Any]]:
    return dict(zip(ANSWERS, answers.T.copy(), strict=True)) | {"seq": rows["seq"].copy()}
