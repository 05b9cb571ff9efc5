"""Other people, other radars and other days, made from the ones recorded."""

from dataclasses import dataclass, replace

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Z
from mmkp_ros.perception.pose.features import (
    BEARING,
    HAS_SNR,
    HAS_VELOCITY,
    INTERVAL,
    LEVEL,
    MAX_BEARING,
    ORIGIN_VX,
    ORIGIN_VY,
    PRESENT,
    RANGE,
)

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

    def for_simulation(self) -> "Augmentation":
        """Simulated people already have any build, place, heading and radar."""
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


def draw_style(spread: Augmentation, rng: np.random.Generator, log_size: float) -> Array:
    """`log_size` says how much larger than the typical subject this one is."""
    mirrored = spread.mirror and rng.random() < 0.5
    bearing = rng.uniform(-MAX_BEARING, MAX_BEARING) * (rng.random() < spread.elsewhere)
    angle = rng.normal(0, spread.turn) * rng.choice([0.1, 1.0]) - bearing * rng.integers(2)
    turn = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    growth = rng.normal(0, spread.size) - log_size * spread.any_size
    scale = np.exp(growth + rng.normal(0, 0.3 * spread.size, 3)) * (1, -1 if mirrored else 1, 1)
    stride = rng.choice([0.5, 2.0]) if rng.random() < spread.other_rate else 1.0
    style = (
        mirrored,
        scale[:, None] * turn,
        rng.normal(0, spread.shift, 3) * (1, 1, 0),
        _beside(rng) * (rng.random() < spread.echoes),
        np.exp(rng.normal(0, spread.build)),
        np.exp(growth * (spread.height_shown - 1)),
        rng.normal(0, spread.lift),
        np.exp(rng.normal(0, spread.speed)),
        stride,
        1 - spread.dropout * rng.random() ** 2,
        spread.jitter * rng.random(),
        np.exp(rng.normal(0, 2 * spread.speed)) * (rng.random() >= spread.no_snr),
        rng.random() >= spread.no_velocity,
        bearing,
        np.exp(rng.uniform(-0.4, 0.8) * (rng.random() < spread.elsewhere / 2)),
    )
    return np.array(style, STYLE)


def _beside(rng: np.random.Generator) -> Array:
    place = rng.uniform(*ECHO_DISTANCE) * np.exp(2j * np.pi * rng.random())
    return np.array([place.real, place.imag, rng.uniform(0.6, 1.7)])


def _add_echoes(points: Array, middles: Array, rng: np.random.Generator) -> None:
    """In the last rows of some frames, which are mostly padding."""
    for clip in np.flatnonzero(middles.any(axis=1)):
        rows = points[clip, :, -ECHO_POINTS:]
        counts = rng.integers(ECHO_POINTS, size=len(rows)) * (rng.random(len(rows)) < rng.random())
        shown = np.arange(rows.shape[1]) < counts[:, None]
        rows[shown] = rng.normal((*middles[clip], rng.normal(0, 0.3), -2, 1), ECHO_SPREAD, (shown.sum(), PRESENT + 1))


def restyle_inputs(points: Array, context: Array, style: Array, rng: np.random.Generator) -> None:
    """Change a batch in place: `points` is (clips, frames, capacity, width) and `style` has one entry a clip."""
    clips = len(style)
    _add_echoes(points, style["echo"], rng)
    kept = rng.random(points.shape[:-1], np.float32) < style["keep"][:, None, None]
    kept[..., 0] = True
    present = points[..., PRESENT] * kept

    # The last column is 1 in every real row, so one matrix a clip scales, turns and shifts them all.
    affine = np.zeros((clips, PRESENT + 1, PRESENT + 1), np.float32)
    affine[:, :3, :3] = style["linear"]
    affine[:, Z, Z] *= style["squash"]
    affine[:, VELOCITY, VELOCITY] = style["speed"] * style["velocity"]
    affine[:, SNR, SNR] = style["snr"]
    affine[:, PRESENT, :3] = style["shift"]
    affine[:, PRESENT, Z] += style["lift"]
    affine[:, PRESENT, PRESENT] = 1
    points[:] = points @ affine[:, None]
    if style["jitter"].any():
        noise = rng.random((*present.shape, 3), np.float32) - 0.5
        points[..., :3] += noise * (np.sqrt(np.float32(12)) * style["jitter"][:, None, None, None])
    points *= present[..., None]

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
    """Change a batch's labels in place, to go with `restyle_inputs`."""
    if twins:
        mirrored = style["mirrored"]
        joints[mirrored] = joints[mirrored][:, :, twins]
        valid[mirrored] = valid[mirrored][:, :, twins]
    middle = (joints * valid[..., None]).sum(axis=2, keepdims=True) * np.array([1, 1, 0], np.float32)
    middle /= np.maximum(valid.sum(axis=2), 1)[..., None, None]
    resized = middle + (joints - middle) * style["build"][:, None, None, None]
    joints[:] = resized @ style["linear"][:, None] + style["shift"][:, None, None]
