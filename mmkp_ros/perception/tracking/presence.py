"""Whether somebody who gives no points has stopped, or has left."""

from mmkp_ros.perception.timing import longer_than

STRIDING_SPEED = 0.4
WALKED = 1.0  # metres from where they were first seen
STRIDING_HOLD = 1.0  # seconds; long enough to pass behind somebody
EARNING = 2.0  # seconds of hold for each second, and for each point a frame
MAX_EARNING_POINTS = 3


class Presence:
    """A hold is earned by being seen, so that a short flare of echoes is not kept for long."""

    def __init__(self, position: complex, t: float) -> None:
        self.seen = t
        self.heading = 0j  # the velocity of their walk when last seen
        self.in_stride = False
        self._origin: complex | None = position  # None once they have walked
        self._credit = 0.0  # seconds for which they are kept without points

    def earn(self, points: float, dt: float) -> None:
        """`points` is net of strays, so evenly scattered ones take as much as they give."""
        self._credit += dt * (EARNING * min(max(points, -MAX_EARNING_POINTS), MAX_EARNING_POINTS) - 1)

    def see(self, t: float, position: complex, heading: complex, vigorous: bool) -> None:
        """A cloud that is not `vigorous` is fading, as that of somebody who comes to a halt does."""
        self.seen, self.heading = t, heading
        self.in_stride = vigorous and abs(heading) > STRIDING_SPEED
        if self._origin is not None and abs(position - self._origin) > WALKED:
            self._origin = None

    def has_left(self, t: float, hold: float, settled_hold: float, at_edge: bool, on_floor: bool) -> bool:
        """Who vanished in mid-stride has left. Who walked here and stopped, or lies on the floor, is still here."""
        speed = abs(self.heading)
        settled = on_floor or (self._origin is None and speed < 2 * STRIDING_SPEED and not at_edge)
        self._credit = min(self._credit, max(settled_hold, hold) if settled else hold)
        striding = self.in_stride or (at_edge and speed > STRIDING_SPEED)
        return longer_than(-self._credit, 0) or (striding and longer_than(t - self.seen, STRIDING_HOLD))

    def take_over(self, lost: "Presence") -> None:
        self._origin, self._credit = lost._origin, max(lost._credit, self._credit)
