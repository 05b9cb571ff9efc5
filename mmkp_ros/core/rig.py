"""The rig file: where the sensors stand, and the room about them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.settings import Settings, read_yaml, unknown_name, validated, yaml_text
from mmkp_ros.core.transform import Transform

RIG_FRAME = "rig"
CAMERA_FRAME = "camera"


def _two_numbers(corner: Any) -> Any:
    if not isinstance(corner, list | tuple) or len(corner) != 2:
        raise ValueError("a corner is [x, y], with decimal points, and an area is a list of corners")
    return corner


def _encloses(corners: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if any(min(axis) == max(axis) for axis in zip(*corners, strict=True)):
        raise ValueError("the area has no width; a box is two opposite corners, [[x, y], [x, y]]")
    return corners


Axes = Literal["ros", "ti"]  # x ahead and y left; or x right and y ahead
SnrScale = Literal["db", "tenths", "linear"]
Triple = tuple[float, float, float]
Corner = Annotated[tuple[float, float], BeforeValidator(_two_numbers)]
# On the floor, in `rig`: two corners for a box, more for a polygon.
Area = Annotated[tuple[Corner, ...], Field(min_length=2, max_length=256), AfterValidator(_encloses)]


class Radar(Settings):
    name: str = Field("radar", pattern=r"^[A-Za-z][A-Za-z0-9_]*$")
    height: float | None = Field(None, ge=0, le=10)
    tilt: float | None = Field(None, ge=-90, le=90)  # degrees, positive downward
    x: float = Field(0.0, ge=-100, le=100)
    y: float = Field(0.0, ge=-100, le=100)
    yaw: float = 0.0
    roll: float = 0.0
    port: str | None = None
    cli_port: str | None = None
    cfg: Path | None = None
    topic: str | None = None  # of another driver's PointCloud2 or RadarScan, in place of a port
    frame_id: str | None = None  # what that driver calls the sensor's frame
    axes: Axes | None = None  # of that driver's points, or of a table's
    snr: SnrScale | None = None

    @field_validator("axes", "snr", mode="before")
    @classmethod
    def _any_case(cls, word: Any) -> Any:
        return word.strip().lower() if isinstance(word, str) else word

    @property
    def points_topic(self) -> str:
        return self.topic or f"{self.name}/points"

    @property
    def pose(self) -> Transform | None:
        """The sensor frame in `rig`, once the height is known."""
        if self.height is None:
            return None
        return Transform.from_rpy((self.x, self.y, self.height), (self.roll, self.tilt or 0.0, self.yaw))


class Placement(Settings):
    position: Triple = (0.0, 0.0, 0.0)
    rpy: Triple = (0.0, 0.0, 0.0)  # degrees

    @property
    def pose(self) -> Transform:
        return Transform.from_rpy(self.position, self.rpy)


class Camera(Placement):
    """The left camera's REP-103 frame in `rig`."""

    calibration: Path | None = None
    radar_delay: float = Field(0.0, ge=-2, le=2)  # seconds by which radar stamps lag the camera's

    @property
    def placed(self) -> bool:
        """False for an entry that only names a calibration: no camera stands on the floor under the radar."""
        return any(self.position)


class Parent(Placement):
    """Where `rig` hangs in another TF frame."""

    frame: str


class Rig(Settings):
    version: int = Field(1, ge=1, le=1)
    radars: tuple[Radar, ...] = Field((Radar(),), min_length=1, max_length=16)
    camera: Camera | None = None
    parent: Parent | None = None
    room: Area | None = None
    masks: tuple[Area, ...] = Field((), max_length=64)
    zones: dict[str, Area] = Field({}, max_length=64)
    beds: tuple[str, ...] = ()  # the zones in which lying is normal

    @model_validator(mode="before")
    @classmethod
    def _radar_keys_are_nested(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key in Radar.model_fields:
                raise ValueError(f"'{key}' belongs to a radar: write radars: [{{{key}: ...}}]")
        return given

    @field_validator("radars")
    @classmethod
    def _distinct_names(cls, radars: tuple[Radar, ...]) -> tuple[Radar, ...]:
        if len({radar.name for radar in radars}) < len(radars):
            raise ValueError("give each radar a name of its own")
        return radars

    @model_validator(mode="after")
    def _beds_are_zones(self) -> Self:
        for name in self.beds:
            if name not in self.zones:
                raise ValueError(f"beds: {unknown_name('zone', name, list(self.zones) or ['a name under zones'])}")
        return self

    @property
    def camera_pose(self) -> Transform | None:
        return self.camera.pose if self.camera and self.camera.placed else None

    def with_first_radar(self, **given: Any) -> Self:
        """This rig with the first radar's settings replaced by those given that are not None."""
        first = self.radars[0].model_dump() | {key: value for key, value in given.items() if value is not None}
        return self.model_copy(update={"radars": (validated(Radar, first, "radar"), *self.radars[1:])})


def load_rig(path: str | Path | None = None, **first_radar: Any) -> Rig:
    """The rig in `path`, or one radar if there is no file. `first_radar` overrides such keys as height and tilt."""
    if path is None:
        return Rig().with_first_radar(**first_radar)
    rig, folder = validated(Rig, read_yaml(Path(path)) or {}, path), Path(path).resolve().parent

    def beside_file(settings: Any, key: str) -> Any:
        named = settings and getattr(settings, key)
        return settings.model_copy(update={key: folder / named.expanduser()}) if named else settings

    radars = tuple(beside_file(radar, "cfg") for radar in rig.radars)
    rig = rig.model_copy(update={"radars": radars, "camera": beside_file(rig.camera, "calibration")})
    return rig.with_first_radar(**first_radar)


def save_rig(rig: Rig, path: Path) -> None:
    content = {"version": rig.version} | rig.model_dump(mode="json", exclude_defaults=True)
    with atomic_output(path) as draft:
        draft.write_text(yaml_text(content), encoding="utf-8")
