"""The room, zones and masks as the page edits them, and their way back into the rig file."""

import threading
from pathlib import Path
from typing import Any, Literal

from mmkp_ros.core.errors import MmkpError, printable
from mmkp_ros.core.files import free_name
from mmkp_ros.core.rig import Area, Rig, load_rig, save_rig
from mmkp_ros.core.rig_editing import update_rig
from mmkp_ros.core.settings import Settings, validated


class Shape(Settings):
    kind: Literal["room", "zone", "mask"]
    corners: Area
    name: str = ""
    bed: bool = False


class Edit(Settings):
    before: list[Shape]  # what the page started from
    after: list[Shape]


def shapes_of(rig: Rig) -> list[Shape]:
    return [
        *([Shape(kind="room", corners=rig.room)] if rig.room else []),
        *(Shape(kind="zone", corners=area, name=name, bed=name in rig.beds) for name, area in rig.zones.items()),
        *(Shape(kind="mask", corners=area) for area in rig.masks),
    ]


class Layout:
    """Writes one file: the rig's own or, if it has none, a new one in the working folder. The page never names it."""

    def __init__(self, rig: Rig, path: Path | None) -> None:
        self.rig, self._running = rig, shapes_of(rig)  # the former with what has been saved since
        self._path, self._exists = (path or free_name(Path("rig.yaml"))).absolute(), path is not None
        self.file = printable(str(self._path))
        self._lock = threading.Lock()

    @property
    def awaits_restart(self) -> bool:
        return shapes_of(self.rig) != self._running

    def load(self) -> dict[str, Any]:
        """From the file, which its owner may have edited since the start."""
        shapes = shapes_of(load_rig(self._path) if self._exists else self.rig)
        return {"file": self.file, "shapes": [shape.model_dump() for shape in shapes]}

    def save(self, given: Any) -> None:
        edit = validated(Edit, given, "the layout")
        before, after = _entries(edit.before), _entries(edit.after)
        validated(Rig, after, "the layout")
        with self._lock:
            if self._exists and _entries(shapes_of(load_rig(self._path))) != before:
                raise MmkpError(f"{self.file}: was changed by something else meanwhile; cancel and start again")
            if not self._exists:
                save_rig(self.rig, self._path)
                self._exists = True
            saved = update_rig(self._path, {key: value for key, value in after.items() if value != before[key]})
            self.rig = self.rig.model_copy(update={key: getattr(saved, key) for key in after})


def _entries(shapes: list[Shape]) -> dict[str, Any]:
    """With the rig file's keys."""
    rooms, zones, masks = ([shape for shape in shapes if shape.kind == kind] for kind in ("room", "zone", "mask"))
    named = {zone.name: zone.corners for zone in zones}
    if len(named) < len(zones) or not all(name.strip() for name in named):
        raise MmkpError("give each zone a name of its own")
    return {
        "room": rooms[-1].corners if rooms else None,
        "masks": [mask.corners for mask in masks],
        "zones": named,
        "beds": [zone.name for zone in zones if zone.bed],
    }
