"""The room as it is now, where events tell what changed."""

from dataclasses import dataclass, field

from mmkp_ros.core.skeleton import Position


@dataclass(frozen=True, slots=True)
class Occupant:
    id: int
    position: Position  # of the hips
    posture: str = "unknown"
    zones: tuple[str, ...] = ()
    unseen: float = 0.0  # seconds since the person last gave points
    down_since: float | None = None  # when they reached the floor; set from a `fall` or `down` event until `up`
    fell: bool = False
    tracked: bool = True  # False for somebody who is down and has no skeleton any more

    @property
    def down(self) -> bool:
        return self.down_since is not None


@dataclass(frozen=True, slots=True)
class State:
    t: float
    people: list[Occupant] = field(default_factory=list)
    radars: dict[str, bool] = field(default_factory=dict)  # whether each one's clouds are arriving
    watching: bool = True  # whether skeletons are arriving; if not, `people` is the last that was known
