"""Changing a rig file, and leaving the rest of it as its owner wrote it."""

import difflib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq

from mmkp_ros.core.files import atomic_output, read_settings_text
from mmkp_ros.core.rig import Rig, load_rig
from mmkp_ros.core.settings import parse_yaml, validated


def update_rig(path: Path, changes: Mapping[str, Any]) -> Rig:
    """Write `changes` into the file, which is made if absent, and give the rig that it then holds.

    The keys under `camera`, `parent` and each of `radars` are merged with the file's. Any other value replaces the
    file's, or removes it if it is None or empty. Comments, permissions and a symbolic link are kept.
    """
    text = read_settings_text(path) if path.exists() else ""
    validated(Rig, parse_yaml(text, path) or {}, path)
    content = parse_yaml(text, path, editable=True) or CommentedMap(version=1)
    for key, value in changes.items():
        _set(content, key, value or None, merge=key in ("radars", "camera", "parent"))
    yaml, written = YAML(), io.StringIO()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 1 << 16
    yaml.dump(content, written)
    text = _with_lost_comments(text, written.getvalue())
    validated(Rig, parse_yaml(text, path), path)
    with atomic_output(path.resolve(), overwrite=True) as draft:
        draft.write_text(text, encoding="utf-8")
    return load_rig(path)


def _set(entries: Any, key: str, value: Any, merge: bool) -> None:
    key = next((given for given in entries if given.strip().lower() == key), key)
    if value is None:
        entries.pop(key, None)
    else:
        entries[key] = _updated(entries.get(key), value, merge)


def _updated(old: Any, new: Any, merge: bool) -> Any:
    """`new`, made of the parts of `old` wherever they fit, since those carry the comments."""
    if isinstance(new, Mapping):
        entries = old.copy() if isinstance(old, CommentedMap) else CommentedMap()  # an alias may share it
        for key, value in new.items():
            if merge:
                _set(entries, key, value, merge=False)
            else:
                entries[key] = _updated(entries.get(key), value, merge)
        for key in () if merge else entries.keys() - new.keys():
            del entries[key]
        return entries
    if isinstance(new, list | tuple):
        before = old if isinstance(old, CommentedSeq) else CommentedSeq()
        items = CommentedSeq(before[len(new) :] if merge else ())
        items[:0] = [_updated(before[i] if i < len(before) else None, item, merge) for i, item in enumerate(new)]
        before.copy_attributes(items)
        if not before and not isinstance(next(iter(new), None), Mapping):
            items.fa.set_flow_style()
        return items
    return old if old == new else new


def _with_lost_comments(before: str, after: str) -> str:
    """ruamel.yaml hangs a line of comment on the entry above it, and drops it with that entry."""
    old, new, lines = before.splitlines(), after.splitlines(), []
    for _, start, end, first, last in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        lost = [line for line in old[start:end] if line.lstrip().startswith("#") and line not in new]
        lines += lost + new[first:last] if start == 0 else new[first:last] + lost
    return "\n".join(lines) + "\n"
