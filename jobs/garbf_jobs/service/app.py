"""The HTTP routes."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from http import HTTPStatus
from importlib.resources import files
from itertools import islice
from typing import Any

import numpy as np
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from garbf_jobs.service import answers, batch, openapi
from garbf_jobs.service.engine import Engine
from garbf_jobs.service.guard import Intake, authorise
from garbf_jobs.service.refusal import RefusedError

Handler = Callable[[Request], Awaitable[Response]]

_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_PAGE_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}
_ADVICE: dict[int, dict[str, str]] = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "1"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}
_MOST_LISTED = 10_000
_SURPRISING = 10


class Api:
    """`about` is the job's `name` and `missing` codes, and the `kind`, `params` and `inputs` of its model."""

    def __init__(self, engine: Engine, about: dict[str, Any], token: str | None) -> None:
        self._engine, self._about, self._token = engine, about, token
        self._intake = Intake(engine.spec.max_body_bytes)

    def application(self) -> Starlette:
        guarded: Sequence[tuple[str, str, Handler]] = [
            ("POST", "/observe", partial(self._observe, summary=False)),
            ("POST", "/warm", partial(self._observe, summary=True)),
            ("GET", "/stream", self._stream),
            ("DELETE", "/stream", self._delete),
            ("GET", "/streams", self._streams),
            ("GET", "/activity", self._activity),
            ("GET", "/metrics", self._metrics),
            ("GET", "/openapi.json", self._openapi),
        ]
        routes = [Route(path, partial(self._guard, answer), methods=[verb]) for verb, path, answer in guarded]
        routes += [
            Route("/healthz", self._health),
            *(Route(path, partial(_page, *_PAGE[path])) for path in _PAGE),
        ]
        return Starlette(routes=routes, exception_handlers={HTTPException: _unrouted})

    async def _guard(self, answer: Handler, request: Request) -> Response:
        try:
            authorise(request, self._token)
            return await answer(request)
        except RefusedError as refusal:
            self._engine.activity.refusals.labels(int(refusal.status)).inc()
            return _json({"error": str(refusal)}, refusal.status, _ADVICE.get(refusal.status))

    async def _observe(self, request: Request, summary: bool) -> Response:
        inputs, spec = self._about["inputs"], self._engine.spec
        async with self._intake.body(request) as body:
            declared = request.headers.get("content-type", "")
            arrow = batch.ARROW in declared or body.startswith(batch.ARROW_START)
            columns = batch.from_arrow(body) if arrow else batch.from_json(body, inputs)
            samples = batch.check(columns, inputs, spec, self._about["missing"])
            rows, results = await self._engine.observe(samples)
            codes = samples.codes
            if summary:
                last = np.empty(len(samples.names), np.int64)
                last[codes] = np.arange(len(codes))
                codes, rows, results = codes[last], rows[last], results[last]
            accepted = request.headers.get("accept", "")
            if batch.ARROW in accepted or (arrow and "json" not in accepted):
                table = answers.as_table(samples.names, codes, rows, results)
                return Response(batch.to_arrow(table), media_type=batch.ARROW)
            return _json(answers.as_lists(samples.names, codes, rows, results))

    async def _stream(self, request: Request) -> Response:
        steps = _count(request, "steps", 0, self._engine.spec.max_steps)
        return _json(await self._engine.describe(_series(request), steps))

    async def _delete(self, request: Request) -> Response:
        await self._engine.delete(_series(request))
        return Response(status_code=HTTPStatus.NO_CONTENT)

    async def _streams(self, request: Request) -> Response:
        names = self._engine.directory.slots
        start, limit = _count(request, "offset", 0, 2**31), _count(request, "limit", 1_000, _MOST_LISTED)
        return _json({"count": len(names), "series": list(islice(names, start, start + limit))})

    async def _activity(self, request: Request) -> Response:
        activity, directory = self._engine.activity, self._engine.directory
        surprising = [
            {"series": directory.names[slot], "surprise": surprise}
            for slot, surprise in activity.most_surprising(_SURPRISING)
        ]
        first = surprising[0]["series"] if surprising else next(iter(directory.slots), None)
        shown = request.query_params.get("series") or first
        trace = activity.trace(directory.slots[shown]) if shown in directory.slots else None
        workers = [{"pid": lane.pid, "ready": lane.ready} for lane in self._engine.lanes]
        state = {"streams": len(directory.slots), "workers": workers, "coverage": self._engine.spec.coverage}
        recent = {"rates": activity.rates(), "surprising": surprising, "series": shown, "trace": trace}
        return _json(self._about | state | recent)

    async def _metrics(self, request: Request) -> Response:
        return Response(generate_latest(self._engine.activity.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    async def _openapi(self, request: Request) -> Response:
        return _json(openapi.describe(self._about["inputs"], self._engine.spec))

    async def _health(self, request: Request) -> Response:
        if self._engine.store.log.failure:
            return _json({"status": "disk failed"}, HTTPStatus.SERVICE_UNAVAILABLE)
        if all(lane.stuck for lane in self._engine.lanes):
            return _json({"status": "no workers"}, HTTPStatus.SERVICE_UNAVAILABLE)
        return _json({"status": "ok" if all(lane.ready for lane in self._engine.lanes) else "rebuilding"})


async def _page(name: str, media_type: str, request: Request) -> Response:
    return Response((files(__package__) / "page" / name).read_bytes(), 200, _PAGE_POLICY, media_type)


async def _unrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _json({"error": f"{error.detail}: see /openapi.json."}, error.status_code, error.headers)


def _json(content: Any, status: int = HTTPStatus.OK, headers: Mapping[str, str] | None = None) -> Response:
    return Response(answers.to_json(content), status, headers, "application/json")


def _series(request: Request) -> str:
    if "series" not in request.query_params:
        raise RefusedError("Name the stream: /stream?series=ID.")
    return request.query_params["series"]


def _count(request: Request, name: str, default: int, most: int) -> int:
    text = request.query_params.get(name, str(default))
    if not (text.isdecimal() and len(text) < 20 and int(text) <= most):
        raise RefusedError(f"`{name}` must be a whole number from 0 to {most:,}.")
    return int(text)
