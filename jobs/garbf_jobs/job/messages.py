"""Turns pydantic's account of a bad job into lines that name the key and the fix."""

from difflib import get_close_matches
from typing import Any, cast, get_args

from pydantic import BaseModel, ValidationError

_MOST_LINES = 5


def explain(error: ValidationError, root: type[BaseModel], document: Any) -> str:
    # A union reports once for each of its members. Where one got past the type, that is the report.
    problems = sorted(error.errors(include_url=False), key=lambda p: p["type"].endswith("_type"))
    lines: dict[str, str] = {}
    for problem in problems:
        key = _key(problem["loc"], document, missing=problem["type"] == "missing")
        if problem["type"].endswith("_type") and any(other.startswith(key) for other in lines):
            continue
        if problem["type"] == "extra_forbidden":
            message = _unknown(problem["loc"], root)
        elif problem["type"] == "missing":
            message = "this key is required"
        elif problem["type"] == "too_short":
            message = "this cannot be empty"
        elif key == "models" and isinstance(problem["input"], dict):
            message = "should be a list of tables: write [[models]] in TOML, or `- kind:` in YAML"
        elif problem["type"] == "value_error":
            message = problem["msg"].removeprefix("Value error, ")
        else:
            message = f"{problem['msg'].replace('Input should', 'should')}, not {problem['input']!r:.60}"
        lines.setdefault(key, f"{key}: {message}" if key else message)
    return "\n  ".join(list(lines.values())[:_MOST_LINES])


def _key(location: tuple[int | str, ...], node: Any, missing: bool) -> str:
    """The place as the user wrote it, without the names that pydantic gives to a union's members."""
    parts = []
    for part in location:
        if (isinstance(node, dict) and part in node) or (isinstance(node, list) and isinstance(part, int)):
            parts.append(part)
            node = node[cast(Any, part)]
    return ".".join(map(str, [*parts, *(location[-1:] if missing else ())]))


def _unknown(location: tuple[int | str, ...], table: type[BaseModel]) -> str:
    for part in location[:-1]:
        if part in table.model_fields:
            table = _table_within(table.model_fields[str(part)].annotation) or table
    known = list(table.model_fields)
    if nearest := get_close_matches(str(location[-1]), known, n=1, cutoff=0.5):
        return f"unknown key. Did you mean `{nearest[0]}`?"
    return f"unknown key. The keys here are {', '.join(known)}."


def _table_within(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_table_within, get_args(annotation))), None)
