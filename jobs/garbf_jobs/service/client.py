"""A client for `garbf serve`."""

import os
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

import numpy as np
import orjson
import pyarrow as pa
import urllib3
from numpy.typing import ArrayLike

from garbf import arguments
from garbf.errors import SetupError
from garbf_jobs.service.batch import ARROW, to_arrow
from garbf_jobs.service.refusal import RefusedError

_BUSY = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)


class Client:
    """Waits out a busy or restarting server. A batch whose answer was lost is sent again only if it has
    `seq` numbers, since it might otherwise be learnt twice. Threads may share a client."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        token: str | None = None,
        retries: int = 60,
        timeout: float = 120,
    ) -> None:
        self._url = url.rstrip("/")
        token = token or os.environ.get("GARBF_TOKEN")
        self._headers = {"Content-Type": ARROW} | ({"Authorization": f"Bearer {token}"} if token else {})
        self._connections = urllib3.PoolManager(maxsize=16, timeout=timeout)
        self._retry = urllib3.Retry(
            retries,
            allowed_methods=None,
            status_forcelist=_BUSY,
            backoff_factor=0.05,
            backoff_max=1,
            raise_on_status=False,
        )

    def observe(
        self,
        series: str | Sequence[str],
        values: ArrayLike,
        seq: ArrayLike | None = None,
        inputs: Mapping[str, ArrayLike] | None = None,
    ) -> pa.Table:
        """Have samples learnt, and get a row for each. `series` is one id for each value, or one for all."""
        return self._send("/observe", series, values, seq, inputs)

    def warm(
        self,
        series: str | Sequence[str],
        values: ArrayLike,
        seq: ArrayLike | None = None,
        inputs: Mapping[str, ArrayLike] | None = None,
    ) -> pa.Table:
        """Like `observe`, but get only the last row of each stream."""
        return self._send("/warm", series, values, seq, inputs)

    def stream(self, series: str, steps: int = 0) -> dict[str, Any]:
        """A stream's state and running error, and under `next` its next `steps` values."""
        return dict(
            orjson.loads(self._ask("GET", "/stream?" + urlencode({"series": series, "steps": steps})))
        )

    def streams(self) -> list[str]:
        names: list[str] = []
        while page := orjson.loads(self._ask("GET", f"/streams?offset={len(names)}&limit=10000"))["series"]:
            names += page
        return names

    def delete(self, series: str) -> None:
        self._ask("DELETE", "/stream?" + urlencode({"series": series}), repeatable=False)

    def _send(
        self,
        path: str,
        series: str | Sequence[str],
        values: ArrayLike,
        seq: ArrayLike | None,
        inputs: Mapping[str, ArrayLike] | None,
    ) -> pa.Table:
        given = {"value": values, **(inputs or {})}
        columns: dict[str, Any] = {
            name: arguments.values(np.atleast_1d(column)) for name, column in given.items()
        }
        columns["series"] = pa.repeat(series, len(columns["value"])) if isinstance(series, str) else series
        if seq is not None:
            columns["seq"] = np.atleast_1d(seq)
        answer = self._ask("POST", path, to_arrow(pa.table(columns)), repeatable=seq is not None)
        return pa.ipc.open_stream(answer).read_all()

    def _ask(self, method: str, path: str, body: bytes | None = None, repeatable: bool = True) -> bytes:
        retry = self._retry if repeatable else self._retry.new(read=0, other=0)
        try:
            response = self._connections.request(
                method, self._url + path, body, headers=self._headers, retries=retry
            )
        except urllib3.exceptions.HTTPError as error:
            raise SetupError(f"No answer from {self._url}: {error}") from None
        if response.status >= HTTPStatus.BAD_REQUEST:
            explained = response.headers.get("content-type") == "application/json"
            raise RefusedError(
                response.json()["error"] if explained else str(response.reason), response.status
            )
        return response.data
