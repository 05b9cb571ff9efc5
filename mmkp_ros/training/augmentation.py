"""Other people, other radars and other days, made from the ones recorded."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, X, Y, Z
from mmkp_ros.perception.pose.features import (
    BEARING,
    HAS_SNR,
    HAS_VELOCITY,
    INTERVAL,
    LEVEL,
    MAX_BEARING,
    ORIGIN_VX,
    ORIGIN_VY,
    RANGE,
)
from mmkp_ros.simulation.figure import about

ECHO_DISTANCE = (0.65, 0.95)
ECHO_POINTS = 15
ECHO_SPREAD = (0.08, 0.12, 0.25, 0.3, 2.5, 0)  # of each column


@dataclass(frozen=True)
class Augmentation:
    """Spreads are standard deviations. With the defaults nothing changes."""

    mirror: bool = False
    size: float = 0.0  # of the body's log scale, for cloud and skeleton alike
    build: float = 0.0  # the same for the skeleton alone: a cloud shows little of a person's build
    height_shown: float = 1.0  # how much of a change in size the cloud's heights follow
    any_size: bool = False  # first bring all real subjects to one size, so that knowing who it is tells nothing
    turn: float = 0.0  # radians about the vertical, for half of the clips
    elsewhere: float = 0.0  # chance of another range or bearing, at which the person faces either the radar or its wall
    shift: float = 0.0  # metres on the floor: the tracker's error
    lift: float = 0.0  # metres, for the cloud alone: an error in the radar's mount
    speed: float = 0.0  # of the log speed of the motion
    other_rate: float = 0.0  # chance of half or twice the frame rate
    dropout: float = 0.0  # the largest share of points dropped
    jitter: float = 0.0  # metres a point, at most
    echoes: float = 0.0  # chance that somebody else's echo comes and goes beside the person
    no_snr: float = 0.0  # chance that the radar gives none
    no_velocity: float = 0.0

    def in_place(self) -> "Augmentation":
        """Simulated people already have any build, place and heading, and Doppler is true for one heading alone."""
        milder = replace(self, size=self.size / 3, height_shown=1, speed=self.speed / 2, dropout=self.dropout / 2)
        return replace(milder, build=0, turn=0, elsewhere=0, other_rate=0, jitter=0)


# Enough to carry a small network over to people of another build, who stand a little turned.
OTHER_PEOPLE = Augmentation(mirror=True, size=0.05, build=0.03, turn=0.25, shift=0.03, lift=0.02, dropout=0.4)

# What stays the same through one clip.
STYLE = np.dtype(
    [
        ("mirrored", bool),
        ("linear", np.float32, (3, 3)),
        ("shift", np.float32, 3),
        ("echo", np.float32, 3),  # its middle, or zeros
        *((name, np.float32) for name in ("build", "squash", "lift", "speed", "stride", "keep", "jitter")),
        *((name, np.float32) for name in ("snr", "velocity", "bearing", "range")),
    ]
)


def draw_styles(spread: Augmentation, rng: np.random.Generator, log_size: Array) -> Array:
    """One for each of `log_size`, which says how much larger than the typical subject that one is."""
    count = len(log_size)
    normal, uniform = partial(rng.normal, 0, size=count), partial(rng.uniform, size=count)

    def chance(share: float) -> Array:
        return rng.random(count) < share

    style = np.zeros(count, STYLE)
    style["mirrored"] = chance(spread.mirror / 2)
    style["bearing"] = uniform(-MAX_BEARING, MAX_BEARING) * chance(spread.elsewhere)
    style["range"] = np.exp(uniform(-0.4, 0.8) * chance(spread.elsewhere / 2))
    angle = normal(spread.turn) * np.where(chance(0.5), 0.1, 1) - style["bearing"] * chance(0.5)
    growth = normal(spread.size) - log_size * spread.any_size
    scale = np.exp(growth[:, None] + rng.normal(0, 0.3 * spread.size, (count, 3)))
    scale[style["mirrored"], Y] *= -1
    style["linear"] = scale[..., None] * about(Z, -angle)
    style["build"], style["squash"] = np.exp(normal(spread.build)), np.exp(growth * (spread.height_shown - 1))
    style["shift"][:, :2], style["lift"] = rng.normal(0, spread.shift, (count, 2)), normal(spread.lift)
    echo = uniform(*ECHO_DISTANCE) * np.exp(2j * np.pi * uniform())
    style["echo"] = np.transpose([echo.real, echo.imag, uniform(0.6, 1.7)] * chance(spread.echoes)[None])
    style["speed"] = np.exp(normal(spread.speed))
    style["stride"] = np.where(chance(spread.other_rate), np.where(chance(0.5), 0.5, 2), 1)
    style["keep"], style["jitter"] = 1 - spread.dropout * uniform() ** 2, spread.jitter * uniform()
    style["snr"] = np.exp(normal(2 * spread.speed)) * ~chance(spread.no_snr)
    style["velocity"] = ~chance(spread.no_velocity)
    return style


def place_points(points: Array, rows: Array, at: Array, style: Array, rng: np.random.Generator) -> None:
    """Fill `points`, which is (clips, frames, capacity, width), with `rows`, each in its clip's style.

    `at` is each row's place, counted through the first three axes.
    """
    _, frames, capacity, width = points.shape
    echo_rows, echo_at = _echoes(style["echo"], frames, capacity, rng)
    rows, at = np.concatenate([rows, echo_rows], dtype=np.float32), np.append(at, echo_at)
    clip = at // (frames * capacity)

    def each(values: Array) -> Array:
        return values.take(clip)

    noise, linear = rng.random((4, len(at)), np.float32), style["linear"]
    jitter = (noise[:3] - 0.5) * each(12**0.5 * style["jitter"])
    x, y, z = rows.T[:3] + jitter
    for axis in (X, Y):
        rows[:, axis] = x * each(linear[:, X, axis]) + y * each(linear[:, Y, axis]) + each(style["shift"][:, axis])
    rows[:, Z] = z * each(linear[:, Z, Z] * style["squash"]) + each(style["lift"])
    rows[:, VELOCITY] *= each(style["speed"] * style["velocity"])
    rows[:, SNR] *= each(style["snr"])
    kept = (noise[3] < each(style["keep"])) | (at % capacity == 0)
    points.reshape(-1, width)[at[kept]] = rows.compress(kept, axis=0)


def _echoes(middles: Array, frames: int, capacity: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Rows, and their places among the last of some frames, which are mostly padding."""
    shape, most = (len(middles), frames), min(ECHO_POINTS, capacity)
    shown = middles.any(axis=1, keepdims=True) & (rng.random(shape) < rng.random((len(middles), 1)))
    clip, frame, slot = np.nonzero(np.arange(most) < (rng.integers(most, size=shape) * shown)[..., None])
    means = np.column_stack([middles, rng.normal((0, -2, 1), (0.3, 0, 0), (len(middles), 3))])
    return rng.normal(means[clip], ECHO_SPREAD), (clip * frames + frame + 1) * capacity - 1 - slot


def restyle_context(context: Array, style: Array) -> None:
    """Change a batch's context in place, to go with `place_points`."""
    velocity = slice(ORIGIN_VX, ORIGIN_VY + 1)
    context[..., velocity] = context[..., velocity] @ style["linear"][:, :2, :2] * style["speed"][:, None, None]
    context[..., INTERVAL] *= (style["stride"] / style["speed"])[:, None]
    context[..., RANGE] *= style["range"][:, None]
    context[..., LEVEL] *= style["snr"][:, None]
    bearing = context[..., BEARING] * np.where(style["mirrored"], -1, 1)[:, None] + style["bearing"][:, None]
    context[..., BEARING] = bearing.clip(-MAX_BEARING, MAX_BEARING)
    context[..., HAS_VELOCITY] *= style["velocity"][:, None]
    context[..., HAS_SNR] *= style["snr"][:, None] > 0


def restyle_labels(joints: Array, valid: Array, style: Array, twins: list[int] | None) -> None:
    """Change a batch's labels in place, to go with `place_points`."""
    if twins:
        mirrored = style["mirrored"]
        joints[mirrored] = joints[mirrored][:, :, twins]
        valid[mirrored] = valid[mirrored][:, :, twins]
    weights = valid / np.maximum(valid.sum(axis=2, keepdims=True, dtype=np.float32), 1)
    middle = (weights[:, :, None] @ joints)[:, :, 0] * np.array([1, 1, 0], np.float32)
    build = style["build"][:, None, None]
    moved = (1 - build) * middle @ style["linear"] + style["shift"][:, None]
    turned = joints.reshape(len(joints), -1, 3) @ (build * style["linear"])
    joints[:] = turned.reshape(joints.shape) + moved[:, :, None]
