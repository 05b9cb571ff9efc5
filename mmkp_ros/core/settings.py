"""YAML files that users write, checked against a schema."""

import difflib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import read_settings_text

MAX_DEPTH = 16
MAX_VALUES = 20_000
METRES_IN = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
# Pydantic's words for these are Python's.
_EXPECTED = {
    "tuple_type": "expected a list, in [brackets] or with '- ' before each entry",
    "model_type": "expected 'key: value' lines",
    "dict_type": "expected 'name: value' lines",
    "float_parsing": "expected a number, with a decimal point and no unit",
    "missing": "is missing",
}


class Settings(BaseModel):
    """Keys match in any letter case, and an unknown key is an error that suggests the right one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        lowered = {str(key).strip().lower(): value for key, value in given.items()}
        if len(lowered) < len(given):
            raise ValueError("a key is given twice")
        for key, value in lowered.items():
            if key not in cls.model_fields:
                raise ValueError(unknown_name("key", key, list(cls.model_fields)))
            if isinstance(value, bool) and cls.model_fields[key].annotation in (float, float | None):
                raise ValueError(f"{key} must be a number, not true or false")
        return {key: value for key, value in lowered.items() if value is not None}


def unknown_name(kind: str, name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"unknown {kind} '{name}'; " + (f"did you mean '{close[0]}'?" if close else f"use {', '.join(known)}")


def look_up[Entry](kind: str, name: str, table: Mapping[str, Entry], source: object = "") -> Entry:
    """The entry of this name, or an error that names `source` and suggests another."""
    if name not in table:
        raise MmkpError(": ".join(filter(None, (str(source), unknown_name(kind, name[:60], list(table))))))
    return table[name]


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_settings_text(path), path)


def parse_yaml(text: str, path: Path, editable: bool = False) -> Any:
    """The content of the file `path`. If `editable`, it keeps its comments and layout."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    yaml = YAML(typ="rt" if editable else "safe", pure=True)
    yaml.preserve_quotes = True
    try:
        _refuse_oversized(text, path)
        document = YAML(typ="rt" if editable else "safe", pure=True).compose(text)
        return document and yaml.constructor.construct_document(_checked(document))
    except (YAMLError, ValueError, TypeError, AssertionError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        tab = mark and text[mark.index : mark.index + 1] == "\t"
        cause = "it has a tab; use spaces" if tab else getattr(error, "problem", " ".join(str(error).split()))
        raise MmkpError(f"{path}: not valid YAML{where}: {cause}") from None


def yaml_text(content: Any) -> str:
    """Keys keep their order, and each innermost list stands on one line."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(content, text)
    return text.getvalue()


def validated[Schema: BaseModel](schema: type[Schema], data: Any, source: object) -> Schema:
    """`data` as `schema`, or one error that names `source` and the first bad key."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        cause = _EXPECTED.get(first["type"]) or first["msg"].removeprefix("Value error, ")
        if first["type"] != "value_error" and isinstance(first["input"], str | float | int):
            cause += f" (got {first['input']!r:.60})"
        raise MmkpError(": ".join(filter(None, (str(source), key, cause)))) from None


def _checked(node: Node) -> Node:
    """With each key as the text that was typed, so that the names 1.1 and 1.10 differ."""
    if isinstance(node, MappingNode):
        seen = set()
        for key, value in node.value:
            if str(_checked(key).value) in seen:
                raise MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
            if isinstance(key, ScalarNode) and key.value != "<<":
                key.tag = "tag:yaml.org,2002:str"
            _checked(value)
    elif isinstance(node, SequenceNode):
        for entry in node.value:
            _checked(entry)
    elif "\ufffd" in node.value:  # a comment may be in any encoding, but a name would be garbled
        raise MarkedYAMLError(problem="not UTF-8 text; save it as UTF-8", problem_mark=node.start_mark)
    return node


def _refuse_oversized(text: str, path: Path) -> None:
    """Count values as aliases would expand them, before anything is built."""
    values = 0
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in YAML(typ="safe", pure=True).parse(text):
        values += sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, values))
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = values - start
        if values > MAX_VALUES or len(opened) > MAX_DEPTH:
            raise MmkpError(f"{path}: past the limit of {MAX_VALUES} values or {MAX_DEPTH} levels of nesting")
