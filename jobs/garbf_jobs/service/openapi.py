"""The OpenAPI description of one running service, with its covariates and limits."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from garbf_jobs.job.serve import ServeSpec
from garbf_jobs.service.batch import ARROW, LARGEST_SEQ
from garbf_jobs.service.directory import STATUSES

Schema = dict[str, Any]

_TEXT: Schema = {"type": "string"}
_COUNT: Schema = {"type": "integer", "minimum": 0}
_NUMBER: Schema = {"type": ["number", "null"]}
_FORECAST = dict.fromkeys(["forecast", "lower", "upper"], _NUMBER)
_REFUSALS = {
    400: "The request is not valid. Nothing has changed.",
    401: "The token is missing or wrong.",
    403: "The server has no token, and the request names another site.",
    404: "There is no such stream.",
    413: "A limit on the body, the batch or the number of streams is passed. Nothing has changed.",
    429: "Too much is waiting for a worker. Nothing has changed: retry.",
    503: "The server is overloaded or its disk is full. Nothing has changed: retry.",
}


def describe(inputs: Sequence[str], spec: ServeSpec) -> Schema:
    name = _TEXT | {"minLength": 1, "maxLength": spec.max_id_bytes}
    seq = _COUNT | {"maximum": LARGEST_SEQ}
    sample = {"series": name, "value": _NUMBER, "seq": seq} | dict.fromkeys(inputs, _NUMBER)
    columns = {
        key: {"oneOf": [_list(item) | {"maxItems": spec.max_batch}, item]} for key, item in sample.items()
    }
    samples = _object(columns, optional=["seq"]) | {"additionalProperties": False}
    answer = {"series": _TEXT, **_FORECAST, "surprise": _NUMBER, "seq": _COUNT, "status": {"enum": STATUSES}}
    counts = dict.fromkeys(["next_seq", "repeated", "late"], _COUNT)
    stream = _object({"series": _TEXT, **counts, **_FORECAST, "next": _columns(_FORECAST)}, optional=["next"])
    series, steps = (
        _query("series", name, required=True),
        _query("steps", _COUNT | {"maximum": spec.max_steps}),
    )

    def learning(operation: str, summary: str) -> Schema:
        body = {"required": True, "content": _json(samples) | {ARROW: {}}}
        content: Schema = _json(_columns(answer)) | {ARROW: {}}
        return {"post": _operation(operation, summary, content, [400, 413, 429, 503], requestBody=body)}

    listing = _json(_object({"count": _COUNT, "series": _list(_TEXT)}))
    paging = [_query("offset", _COUNT), _query("limit", _COUNT)]
    paths = {
        "/observe": learning("observe", "Learn samples, and answer each in order"),
        "/warm": learning("warm", "Learn history, and answer only the last sample of each stream"),
        "/stream": {
            "get": _operation(
                "stream",
                "A stream's state, running error and next values",
                _json(stream),
                [400, 404, 429, 503],
                parameters=[series, steps],
            ),
            "delete": _operation(
                "delete", "Forget a stream", None, [400, 404, 429, 503], parameters=[series]
            ),
        },
        "/streams": {
            "get": _operation("streams", "The ids of the streams", listing, [400], parameters=paging)
        },
        "/activity": {
            "get": _operation(
                "activity",
                "What the live page shows",
                _json({"type": "object"}),
                [],
                parameters=[_query("series", name)],
            )
        },
        "/metrics": {"get": _operation("metrics", "Prometheus metrics", {"text/plain": {}}, [])},
        "/healthz": {
            "get": _operation(
                "health", "Whether it serves", _json(_object({"status": _TEXT})), [], security=[]
            )
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "garbf", "version": version("garbf")},
        "paths": paths,
        "security": [{"token": []}, {}],
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(name: str, summary: str, content: Schema | None, refusals: list[int], **more: Any) -> Schema:
    success = (
        {"200": {"description": "Done.", "content": content}}
        if content
        else {"204": {"description": "Done."}}
    )
    error = _json(_object({"error": _TEXT}))
    codes = sorted([*refusals, *([] if "security" in more else [401, 403])])
    failures = {str(code): {"description": _REFUSALS[code], "content": error} for code in codes}
    return {"operationId": name, "summary": summary, "responses": success | failures} | more


def _query(name: str, schema: Schema, required: bool = False) -> Schema:
    return {"name": name, "in": "query", "required": required, "schema": schema}


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}


def _object(properties: Schema, optional: Sequence[str] = ()) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": [key for key in properties if key not in optional],
    }


def _list(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _columns(items: Schema) -> Schema:
    return _object({key: _list(item) for key, item in items.items()})
