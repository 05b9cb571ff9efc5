"""A ROS parameter file, read without ROS."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.settings import read_yaml

BLOCK = "ros__parameters"
WILDCARDS = ("*", "**")


def read_parameters(path: Path, nodes: Collection[str]) -> dict[str, Any]:
    """What the file gives these nodes, in any namespace, by dotted name. A node's own section outranks a wildcard."""
    shared: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for title, block in _sections(read_yaml(path) or {}, "", path):
        node = title.rpartition("/")[2].lower()
        for name, value in _dotted(block) if node in (*nodes, *WILDCARDS) else ():
            if (shared if node in WILDCARDS else own).setdefault(name, value) != value:
                raise MmkpError(f"{path}: gives '{name}' two values; keep the sections of one rig")
    return shared | own


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Dotted names as a tree."""
    tree: dict[str, Any] = {}
    for name, value in flat.items():
        *groups, leaf = name.split(".")
        branch = tree
        for group in groups:
            branch = branch.setdefault(group, {})
        branch[leaf] = value
    return tree


def _sections(tree: Any, title: str, path: Path) -> Iterator[tuple[str, dict[Any, Any]]]:
    if not isinstance(tree, dict):
        raise MmkpError(f"{path}: {title or 'the file'}: expected a node's name, then '{BLOCK}:' under it")
    for key, branch in tree.items():
        if str(key).lower() == BLOCK and title and isinstance(branch or {}, dict):
            yield title, branch or {}
        else:
            yield from _sections(branch or {}, f"{title}/{key}" if title else str(key), path)


def _dotted(block: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in block.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}".lower(), value
