"""The parameter file: ROS's own format, read strictly so that no misspelling passes unnoticed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.settings import read_yaml, unknown_name, validated
from mmkp_ros.nodes.support.catalog import node_class
from mmkp_ros.nodes.support.parameters import OWNED_BY_ROS, leaves, nested

EVERY_NODE = "**"
_BLOCK = "ros__parameters"
# These decide which nodes start, so they are known before the file is read.
_ARGUMENTS = ("rig", "topic")


class ParameterFile:
    """`names` are those that a section may have. Sections for other namespaces than `namespace` are passed over."""

    def __init__(self, path: Path, names: Iterable[str], namespace: str) -> None:
        self._path = path
        self._sections: dict[str, dict[str, Any]] = {}
        known = {name.lower(): name for name in (*names, EVERY_NODE)}
        for title, values in self._find_sections(read_yaml(path) or {}, ""):
            *spaces, name = title.strip("/").split("/")
            if name.lower() not in known:
                raise MmkpError(f"{path}: {unknown_name('node', name, list(known))}")
            if _covers([*spaces, name] if name == EVERY_NODE else spaces, namespace):
                self._sections.setdefault(known[name.lower()], {}).update(self._flat(values, ""))

    def parameters(self, kind: str, name: str) -> dict[str, Any]:
        """Those of one node, checked: from `/**`, then from its kind's section, then from its name's."""
        known = _known(kind)
        own = self._sections.get(kind, {}) | self._sections.get(name, {})
        self._refuse_unknown(own, known, name)
        values = {key: value for key, value in self._sections.get(EVERY_NODE, {}).items() if key in known} | own
        ours = {key: value for key, value in values.items() if key != "use_sim_time"}
        settings = validated(node_class(kind).Parameters, nested(ours), f"{self._path}: {name}")
        checked = values | {key: value for key, value, _ in leaves(settings) if key in values}
        if not isinstance(checked.get("use_sim_time", False), bool):
            raise MmkpError(f"{self._path}: {name}: use_sim_time must be true or false")
        return checked

    def check_shared(self, running: list[str], all_kinds: list[str]) -> None:
        """A key under `/**` must mean something to some node. Those that do not run are imported only if need be."""
        strange = self._sections.get(EVERY_NODE, {}).keys() - {key for kind in running for key in _known(kind)}
        if strange:
            known = sorted({key for kind in all_kinds for key in _known(kind)})
            self._refuse_unknown(dict.fromkeys(sorted(strange)), known, "/**")

    def _refuse_unknown(self, values: Mapping[str, Any], known: list[str], section: str) -> None:
        for key in values:
            if key not in known:
                raise MmkpError(f"{self._path}: {section}: {unknown_name('parameter', key, known)}")

    def _find_sections(self, tree: Any, title: str) -> Iterator[tuple[str, Any]]:
        if not isinstance(tree, dict):
            raise MmkpError(f"{self._path}: {title or 'the file'}: expected a node's name, then '{_BLOCK}:' under it")
        for given, branch in tree.items():
            key = str(given).strip()
            if key.lower() == _BLOCK and title:
                yield title, branch or {}
            elif key.lower().replace("_", "").startswith("rosparam"):
                raise MmkpError(f"{self._path}: '{key}': write '{_BLOCK}', under a node's name")
            else:
                yield from self._find_sections(branch or {}, f"{title}/{key}" if title else key)

    def _flat(self, values: Any, prefix: str) -> Iterator[tuple[str, Any]]:
        if not isinstance(values, dict):
            raise MmkpError(f"{self._path}: expected 'name: value' lines under '{_BLOCK}:'")
        for given, value in values.items():
            key = prefix + str(given).strip().lower()
            if value is None or (key != "use_sim_time" and key.startswith(OWNED_BY_ROS)):
                continue  # as `ros2 param dump` writes them
            if key in _ARGUMENTS:
                raise MmkpError(f"{self._path}: give '{key}' on the command line, not in the parameter file")
            if isinstance(value, dict):
                yield from self._flat(value, f"{key}.")
            else:
                yield key, value


def _covers(spaces: list[str], namespace: str) -> bool:
    """With the wildcards of ROS. A section that names no namespace holds in any."""
    pattern = "".join({"**": "(/[^/]+)*", "*": "/[^/]+"}.get(part, re.escape(f"/{part}")) for part in spaces if part)
    return not pattern or bool(re.fullmatch(pattern, f"/{namespace}".rstrip("/")))


def _known(kind: str) -> list[str]:
    return [*(name for name, _, _ in leaves(node_class(kind).Parameters())), "use_sim_time"]
