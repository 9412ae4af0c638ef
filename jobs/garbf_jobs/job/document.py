"""Reads the text of a job file, TOML or YAML, into plain tables, and applies `--set` to them."""

import re
import tomllib
from pathlib import Path
from typing import Any

from garbf.errors import InputError

MAX_BYTES = 128 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000

# tomllib takes time and memory quadratic in the parts of a dotted key.
_LONG_DOTTED_KEY = re.compile(
    rf"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){{{MAX_DEPTH}}}"""
)
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"


def read_document(path: Path) -> dict[str, Any]:
    parsers = {".toml": _parse_toml, ".yaml": _parse_yaml, ".yml": _parse_yaml, ".json": _parse_yaml}
    parse = parsers.get(path.suffix.lower())
    if parse is None:
        raise InputError(
            f"{path}: a job file's name ends in .toml or .yaml. `garbf init` writes one for data."
        )
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than the {MAX_BYTES // 1024} KB that a job file may be")
        document = parse(content.decode("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected keys such as `data` and `models` at the top")
    return document


def apply_override(document: dict[str, Any], override: str) -> None:
    """Apply `evaluate.horizon=3` or `models.0.lags=[1,2]`. A value that is not TOML is taken as text."""
    key, equals, text = (part.strip() for part in override.partition("="))
    if not (key and equals):
        raise InputError(f"--set {override}: expected key=value, such as evaluate.horizon=3")
    try:
        value = _parse_toml(f"value = {text}")["value"]
    except ValueError:
        value = text
    *parents, last = re.sub(r"\[(\d+)\]", r".\1", key).split(".")
    node: Any = document
    try:
        for part in parents:
            node = node[int(part)] if isinstance(node, list) else node.setdefault(part, {})
        node[int(last) if isinstance(node, list) else last] = value
    except (AttributeError, IndexError, TypeError, ValueError):
        raise InputError(
            f"--set {key}: the job has no such place. Lists are numbered from 0, as in models.0.ridge=0.1"
        ) from None


def _parse_toml(text: str) -> Any:
    if _LONG_DOTTED_KEY.search(text):
        raise ValueError(_TOO_DEEP)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except tomllib.TOMLDecodeError as error:
        # The parser gives a position but no key, so quote the line.
        position = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(position[1]) - 1] if position else text.rpartition("\n")[2]
        hint = "\n  Put text that has backslashes in 'single quotes'." * ("\\" in line)
        raise ValueError(f"{error}: {line.strip()[:100]}{hint}") from None


def _parse_yaml(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    try:
        _check_expansion(YAML(typ="safe", pure=True).parse(text))
        return YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        raise ValueError(f"line {error.problem_mark.line + 1}: {error.problem}") from None
    except (YAMLError, TypeError) as error:  # the latter for a table used as a key
        raise ValueError(str(error)) from None


def _check_expansion(events: Any) -> None:
    """Weigh a YAML document as if its aliases were written out, without building it."""
    from ruamel.yaml import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

    total = 0
    sizes: dict[str, int] = {}
    opened: list[tuple[str, int]] = []
    for event in events:
        if isinstance(event, AliasEvent):
            total += sizes.get(event.anchor, 0)
        elif isinstance(event, ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 64
            total += sizes[event.anchor]
        elif isinstance(event, CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # an alias to an open collection has no end
            total += 1
        elif isinstance(event, CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        if len(opened) > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if total > MAX_VALUES:
            raise ValueError(f"its aliases expand to more than {MAX_VALUES:,} values")
