"""Do a real walker's skeletons step, and in time with the real steps? No labels are needed to tell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import welch

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.skeleton import Scene
from mmkp_ros.datasets.rooms import RoomRecording
from mmkp_ros.perception.model import Model
from mmkp_ros.perception.pipeline import Pipeline

COLUMNS = (
    "walk",
    "ankle gap m",
    "slower foot %",
    "steps/s",
    "in the Doppler",
    "locked %",
    "speed error %",
    "two radars",
)
_LEGS = ("left_hip", "right_hip", "left_ankle", "right_ankle")
WALKING_SPEED = 0.5
NEAR = 1.0  # metres from the known place, within which a skeleton is the walker's
STEP_RATES = (1.0, 3.2)
CLOCK_ERROR = 1.0  # seconds by which two radars' clocks may differ


@dataclass(frozen=True)
class Walk:
    """One row a frame. Positions on the floor are complex numbers, and NaN where there was no skeleton."""

    t: Array
    velocity: Array  # of the known place, smoothed with hindsight
    hips: Array
    ankles: Array  # (F, 2)
    figures: Array  # (F, 3): the reported speed, step rate and step length, or NaN

    @property
    def rate(self) -> float:
        return float(1 / np.median(np.diff(self.t)))

    @property
    def walking(self) -> Array:
        return (abs(self.velocity) > WALKING_SPEED) & np.isfinite(self.hips)

    @property
    def ankle_gap(self) -> Array:
        """How far the left ankle leads the right along the walk; zero when not walking."""
        gap = (self.ankles[:, 0] - self.ankles[:, 1]) * np.exp(-1j * np.angle(self.velocity))
        return np.where(self.walking, gap.real, 0)

    @property
    def steps(self) -> Array:
        """A signal with one cycle a step, whichever foot leads."""
        return np.where(self.walking, abs(self.ankle_gap) - abs(self.ankle_gap[self.walking]).mean(), 0)

    def ankle_rms(self) -> float:
        return float(np.sqrt(np.mean(self.ankle_gap[self.walking] ** 2)))

    def slower_foot(self) -> float:
        """The median speed of the slower foot over that of the hips."""
        both = self.walking[1:] & self.walking[:-1]
        return float(
            np.median(abs(np.diff(self.ankles, axis=0)).min(axis=1)[both]) / np.median(abs(np.diff(self.hips))[both])
        )

    def step_rate(self) -> float:
        """The peak of the spectrum of the ankles' distance."""
        rates, power = welch(self.steps, self.rate, nperseg=min(round(12 * self.rate), len(self.t)), nfft=4096)
        return float(rates[np.argmax(power * (STEP_RATES[0] < rates) * (rates < STEP_RATES[1]))])

    def locked(self) -> Array:
        return self.walking & np.isfinite(self.figures[:, 0])

    def speed_error(self) -> float:
        """Of the median reported speed, as a share of the known one in the same frames."""
        locked = self.locked()
        return (
            float(np.median(self.figures[locked, 0]) / np.median(abs(self.velocity[locked])) - 1)
            if locked.any()
            else np.nan
        )

    def step_phase(self) -> Array:
        """Unit complex numbers: the phase of `steps` in a band about the step rate."""
        carrier = np.exp(2j * np.pi * self.step_rate() * self.t)
        return carrier * np.exp(1j * np.angle(gaussian_filter1d(self.steps / carrier, 0.45 * self.rate)))


def walk_of(scenes: Iterable[Scene], t: Array, place: Array) -> Walk:
    """`place` is (F, 2): roughly where the walker was at each time in `t`."""
    known = place[:, 0] + 1j * place[:, 1]
    joints, figures = np.full((len(t), 4), np.nan, complex), np.full((len(t), 3), np.nan)
    for scene in scenes:
        frame, nearest = min(int(np.searchsorted(t, scene.t - 1e-6)), len(t) - 1), NEAR
        for person in scene.people:
            legs = [person.names.index(name) for name in _LEGS]
            floor = person.positions[legs, :2] @ (1, 1j)
            if (distance := abs(floor[:2].mean() - known[frame])) < nearest:
                nearest, joints[frame], gait = distance, floor, person.gait
                figures[frame] = (gait.speed, gait.step_rate, gait.step_length) if gait else np.nan
    velocity = np.gradient(gaussian_filter1d(known, 0.25 / np.median(np.diff(t))), t)
    return Walk(t, velocity, joints[:, :2].mean(axis=1), joints[:, 2:], figures)


def phase_locking(first: Walk, second: Walk, offset: float) -> float:
    """The phase-locking value of two radars' steps, where the second's clock starts about `offset` seconds later.

    1 is perfect. The best offset within CLOCK_ERROR is taken, so unrelated walks score a little above 0.
    """
    own, other = first.step_phase(), np.unwrap(np.angle(second.step_phase()))
    values = []
    for shift in offset + np.linspace(-CLOCK_ERROR, CLOCK_ERROR, 21):
        both = first.walking & (np.interp(first.t, second.t + shift, second.walking, 0, 0) == 1)
        values.append(abs(np.mean((own * np.exp(-1j * np.interp(first.t, second.t + shift, other)))[both])))
    return float(max(values))


def walk_rows(recordings: Iterable[RoomRecording], model: Model) -> Iterator[tuple[object, ...]]:
    """A row of COLUMNS for each recording with a known track. Names that differ in their last word are one walk."""
    if missing := [name for name in _LEGS if name not in model.card.joints]:
        raise MmkpError(f"{model.card.name}: gives no {missing[0]}, so its steps cannot be scored")
    earlier: dict[str, tuple[Walk, float]] = {}
    for recording in recordings:
        if recording.place is None:
            continue
        scenes = Pipeline(recording.rig, model).replay(recording.clouds)
        walk = walk_of(scenes, np.array([cloud.t for cloud in recording.clouds]), recording.place)
        if not walk.walking.any():
            yield recording.name, *[None] * (len(COLUMNS) - 1)
            continue
        clock, same_walk = recording.truth["clock"], recording.name.rpartition("_")[0]
        other = earlier.setdefault(same_walk, (walk, clock))
        yield (
            recording.name,
            walk.ankle_rms(),
            100 * walk.slower_foot(),
            walk.step_rate(),
            recording.truth["steps_per_second"],
            100 * float(walk.locked().sum() / walk.walking.sum()),
            100 * walk.speed_error(),
            None if other[0] is walk else phase_locking(other[0], walk, clock - other[1]),
        )
