"""A ROS parameter file, read without ROS."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.settings import read_yaml

BLOCK = "ros__parameters"


def read_sections(path: Path) -> dict[str, dict[str, Any]]:
    """Each section's parameters by dotted name, under a title such as /**/fusion."""
    sections: dict[str, dict[str, Any]] = {}
    for title, block in _sections(read_yaml(path) or {}, "", path):
        sections.setdefault(title, {}).update(_dotted(block))
    return sections


def read_parameters(path: Path, nodes: Collection[str]) -> dict[str, Any]:
    """What the file gives these nodes of one rig, whatever its namespace. As in ROS, a later section wins."""
    sections = {title: values for title, values in read_sections(path).items() if _node(title) in (*nodes, "*", "**")}
    namespaces = {title.rpartition("/")[0].strip("/*") for title in sections} - {""}
    if len(namespaces) > 1:
        raise MmkpError(f"{path}: is for several rigs, {' and '.join(sorted(namespaces))}; keep the sections of one")
    return {name: value for values in sections.values() for name, value in values.items()}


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


def _node(title: str) -> str:
    return title.rpartition("/")[2]


def _sections(tree: Any, title: str, path: Path) -> Iterator[tuple[str, dict[Any, Any]]]:
    if not isinstance(tree, dict):
        raise MmkpError(f"{path}: {title or 'the file'}: expected a node's name, then '{BLOCK}:' under it")
    for key, branch in tree.items():
        if str(key).lower() == BLOCK and title and isinstance(branch or {}, dict):
            yield title, branch or {}
        elif str(key).lower().replace("_", "").startswith("rosparam"):
            raise MmkpError(f"{path}: '{key}': write '{BLOCK}', under a node's name, with 'name: value' lines below")
        else:
            yield from _sections(branch or {}, f"{title}/{key}" if title else str(key), path)


def _dotted(block: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in block.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value
