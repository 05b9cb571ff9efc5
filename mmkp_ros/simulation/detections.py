"""A radar's points straight from the body's scatterers, with no signal chain.

It stands for the many boards and firmwares whose insides we do not know, and is some thirty times faster than `fmcw`.
Each scatterer's echo is spread over the range-Doppler cells about it. A cell above the threshold gives one point, whose
direction is a blend of those of its echoes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.transform import Transform
from mmkp_ros.simulation.body import COUNTS, CROSS_SECTIONS, ENDS, RADII, STARTS
from mmkp_ros.simulation.figure import JOINT
from mmkp_ros.simulation.motion import Motion, smooth_noise

REFERENCE_RANGE = 3.0
TRUNK_RADIUS = 0.15
_PART = np.repeat(np.arange(len(COUNTS)), (COUNTS + 1) // 2)
_IS_TRUNK = np.isin(ENDS, [JOINT[name] for name in ("head", "chest", "left_shoulder", "right_shoulder")])[_PART]
_IS_LEG = np.isin(ENDS, [index for name, index in JOINT.items() if name.endswith(("knee", "ankle", "foot"))])[_PART]
_IS_HAND = np.isin(ENDS, [JOINT[name] for name in ("left_hand_tip", "right_hand_tip")])[_PART]
_IS_FOOT = np.isin(ENDS, [JOINT[name] for name in ("left_foot", "right_foot")])[_PART]
_FROM_HIPS = _IS_TRUNK & (ENDS[_PART] != JOINT["head"])
_TWIN = np.r_[0:9, 2:9]  # a right limb's part on the left
_RANGE_CELLS = 1024
_FAINTEST = 0.25  # of the threshold's amplitude: weaker echoes are left out


@dataclass(frozen=True)
class Detector:
    """Directions and their errors are sines of the angles across and up."""

    rate: float = 10.0
    range_step: float = 0.044
    range_bias: float = 0.0
    range_leakage: float = 0.7  # the width of the range window's response, in bins
    speed_step: float = 0.15
    doppler_bins: int = 32
    leakage: float = 0.8  # the width of the Doppler window's response, in bins
    clutter_removal: bool = True
    zero_doppler: bool = True  # clutter removal leaves something in that bin
    range_peaks_only: bool = False
    doppler_peaks_only: bool = False
    one_speed: bool = False  # of each range, only the strongest cell
    repeats: float = 0.0  # further points from a cell, in the neighbouring azimuths, for each 10 dB of its strength
    max_points: int = 256
    # Amplitudes.
    margin: float = 12.0  # dB above the threshold of an average scatterer at REFERENCE_RANGE
    falloff: float = 1.5  # the power of the range; under 2 as the CFAR's noise falls with range too
    dynamic_range: float = 22.0  # dB under a frame's strongest cell, below which the CFAR hides the others
    beam: tuple[float, float] = (50.0, 25.0)  # degrees off boresight, across and up, where the echo is 6 dB down
    limbs: tuple[float, float] = (0.0, 0.0)  # dB added to arms and to legs
    head: float = 0.0
    hands: float = 0.0  # beyond the arms'
    feet: float = 0.0  # beyond the legs'; seen from above, a foot and the floor make a corner reflector
    waist: float = 0.0  # at the trunk's lower end, against its upper
    fading: float = 0.0  # the SD in dB of each scatterer's slow fading
    diffuse: float = 0.3  # the amplitude of a limb seen end-on, against one that is broadside
    lobe: float = 0.35  # radians off broadside within which a limb glints
    flutter: float = 0.12  # clothes and flesh: the spread of a scatterer's speed, against the bone's
    tremor: float = 0.004  # m/s of breathing and balancing
    echo: float = -14.0  # dB of the paths by way of a wall, the floor or another limb
    threshold: float = 15.0  # dB, as reported
    snr_scale: float = 1.0  # some firmware reports the amplitude's decibels as if it were a power
    # Directions.
    angle_noise: tuple[float, float] = (0.025, 0.05)  # at the threshold
    glint: float = 0.5  # how far echoes that share a cell interfere in its direction
    doppler_coupling: tuple[float, float] = (0.0, 0.0)  # the error for each bin between an echo's speed and its cell's
    angle_scale: tuple[float, float] = (1.0, 1.0)
    angle_step: float = 1 / 32
    square_array: bool = False  # elevation is found as azimuth is, and not from the phase between two rows
    elevation_bias: float = 0.0
    multipath: float = (
        0.0  # the SD of a slow error in elevation, as the echo by way of the floor goes in and out of phase
    )
    outliers: float = 0.02  # the share of points with any elevation
    strays: float = 0.5  # a frame, about the person


class _Echoes(NamedTuple):
    """(frames, scatterers) each."""

    range: Array
    speed: Array
    across: Array
    up: Array
    amplitude: Array  # with the threshold as 1


def detect(motion: Motion, t: Array, radar: Transform, detector: Detector, rng: np.random.Generator) -> list[Array]:
    """For each time in `t`, the (N, 5) points in the radar's frame."""
    direct = _direct_echoes(motion, t, radar, detector, rng)
    paths = (direct, *(_indirect_echoes(direct, delay, detector, rng) for delay in (0.15, 0.5, 1.0)))
    cells = _cells(_Echoes(*map(np.hstack, zip(*paths, strict=True))), detector, rng)
    copies = 1 + rng.poisson(detector.repeats * np.log10(cells[-1]))
    frame, distance, speed, across, up, power = (column.repeat(copies) for column in cells)
    from_middle = np.arange(len(frame)) - (copies.cumsum() - (copies + 1) / 2).repeat(copies)

    noise = rng.standard_normal((2, len(copies))).repeat(copies, axis=1) * (0.25 + 0.75 / np.sqrt(power))
    across = detector.angle_scale[0] * across + detector.angle_noise[0] * noise[0] + detector.angle_step * from_middle
    up = detector.angle_scale[1] * up + detector.angle_noise[1] * noise[1] + detector.elevation_bias
    if detector.multipath:
        up += detector.multipath * smooth_noise(t, 0.25, 1, rng)[frame, 0]
    up = np.where(rng.random(len(up)) < detector.outliers, rng.uniform(-1, 1, len(up)), up)
    across = np.rint(across / detector.angle_step) * detector.angle_step
    up = np.rint(up / detector.angle_step) * detector.angle_step if detector.square_array else up
    ahead = np.sqrt(np.maximum(1 - across**2 - up**2, 0))
    snr = detector.threshold + detector.snr_scale * 10 * np.log10(power)
    points = np.column_stack([distance * ahead, distance * across, distance * up, speed, snr])[ahead > 0]

    stray_frame = rng.integers(len(t), size=rng.poisson(detector.strays * len(t)))
    pelvis = radar.inverse().apply(motion.at(t[stray_frame])[0][:, 0])
    stray_speed = detector.speed_step * np.rint(rng.normal(0, 2, len(pelvis)))
    stray_snr = detector.threshold + rng.exponential(1.5, len(pelvis))
    strays = np.column_stack([rng.normal(pelvis, 1.2), stray_speed, stray_snr])

    frame = np.append(frame[ahead > 0], stray_frame)
    ordered = np.vstack([points, strays]).astype(np.float32)[np.argsort(frame + rng.random(len(frame)))]
    ends = np.bincount(frame, minlength=len(t)).cumsum()
    return [rows[: detector.max_points] for rows in np.split(ordered, ends[:-1])]


def _direct_echoes(motion: Motion, t: Array, radar: Transform, detector: Detector, rng: np.random.Generator) -> _Echoes:
    joints, velocities = motion.at(t)
    joints, velocities = (
        np.ascontiguousarray(np.moveaxis(v @ radar.rotation, -1, 0), np.float32)
        for v in (joints - radar.translation, velocities)
    )
    shape = (len(t), len(_PART))
    start, end = STARTS[_PART], ENDS[_PART]
    # Each scatterer wanders along its limb, and so a body that keeps still gives much the same points for a while.
    along = np.float32((rng.random(shape[1]) + 0.3 * smooth_noise(t, 0.5, shape[1], rng)) % 1)
    bone = joints[..., end] - joints[..., start]
    position = joints[..., start] + along * bone
    velocity = velocities[..., start] + along * (velocities[..., end] - velocities[..., start])
    distance = _length(position)
    sight = position / distance

    # Limbs taper, so they glint a little off broadside, and a body's front is unlike its back.
    across_hips = joints[..., [JOINT["left_hip"]]] - joints[..., [JOINT["right_hip"]]]
    from_behind = (sight[0] * across_hips[1] - sight[1] * across_hips[0]) / _length(across_hips)
    taper, back_taper, strength, back_strength = rng.standard_normal((4, len(COUNTS)), np.float32)[:, _TWIN][:, _PART]
    end_on = (sight * bone).sum(axis=0) / _length(bone) + 0.08 * (taper + back_taper * from_behind)
    glinting = detector.diffuse + (1 - detector.diffuse) * np.exp(-((end_on / detector.lobe) ** 2))
    decibels = detector.margin + np.where(_IS_TRUNK, 0, np.where(_IS_LEG, *detector.limbs[::-1]))
    decibels = decibels + detector.head * (ENDS[_PART] == JOINT["head"]) + detector.hands * _IS_HAND
    decibels = decibels + detector.feet * _IS_FOOT + detector.waist * _FROM_HIPS * (1 - along)
    if detector.fading:
        decibels += detector.fading * smooth_noise(t, 0.4, shape[1], rng)
    decibels = decibels + (rng.normal(0, 1.3, len(COUNTS)) + 10 * np.log10(CROSS_SECTIONS / COUNTS / 0.005))[_PART]
    off_axis = sum((sight[axis] / np.sin(np.radians(width))) ** 2 for axis, width in enumerate(detector.beam, 1))
    amplitude = (
        10 ** ((np.float32(decibels) + 1.5 * (strength + back_strength * from_behind)) / 20)
        * glinting
        * np.maximum(np.exp2(-off_axis), 0.05)
        * (sight[0] > 0)
    )
    amplitude *= (REFERENCE_RANGE / distance) ** detector.falloff * np.sqrt(rng.standard_exponential(shape, np.float32))
    amplitude *= np.exp(0.25 * smooth_noise(t, 0.3, 1, rng)) * _unshadowed(joints, sight, distance)

    noise = rng.standard_normal((3, *shape), np.float32)
    flutter = detector.tremor + detector.flutter * np.minimum(_length(velocity), 0.6)
    speed = (velocity * sight).sum(axis=0) + flutter * noise[0]
    radius = np.float32(RADII[_PART])
    across, up = sight[1:] + 0.5 * radius / distance * noise[1:]
    return _Echoes(distance - radius + detector.range_bias, speed, across, up, amplitude.astype(np.float32))


def _length(vectors: Array) -> Array:
    return np.sqrt((vectors**2).sum(axis=0) + 1e-9)


def _unshadowed(joints: Array, sight: Array, distance: Array) -> Array:
    """The share of each scatterer's amplitude that gets past the trunk."""
    pelvis = joints[..., [JOINT["pelvis"]]]
    spine = joints[..., [JOINT["neck"]]] - pelvis
    pelvis_depth, spine_depth = (pelvis * sight).sum(axis=0), (spine * sight).sum(axis=0)
    pelvis_off, spine_off = pelvis - pelvis_depth * sight, spine - spine_depth * sight
    along = np.clip(-(pelvis_off * spine_off).sum(axis=0) / _length(spine_off) ** 2, 0, 1)
    behind = distance > pelvis_depth + along * spine_depth + 0.1
    return np.where(behind & (_length(pelvis_off + along * spine_off) < TRUNK_RADIUS), np.float32(0.15), np.float32(1))


def _indirect_echoes(direct: _Echoes, delay: float, detector: Detector, rng: np.random.Generator) -> _Echoes:
    """A few of the scatterers again, by a longer path that arrives from another direction."""
    distance, speed, across, up, amplitude = (field[:, rng.integers(6) :: 6] for field in direct)
    delay *= rng.uniform(0.5, 1.5)
    turn_across, turn_up = (rng.normal(0, (0.2, 0.3)) * min(delay, 0.7)).tolist()
    noise = rng.standard_normal((2, *speed.shape), np.float32)
    longer, faster = distance + delay + 0.06 * noise[0], speed * (1 + 0.25 * noise[1])
    gain = 10 ** (rng.normal(detector.echo, 3) / 20)
    return _Echoes(longer, faster, across + turn_across, up + turn_up, amplitude * gain)


def _cells(echoes: _Echoes, detector: Detector, rng: np.random.Generator) -> tuple[Array, ...]:
    """The frame, range, speed, direction across and up, and power of each cell that is detected."""
    bins, sides = detector.doppler_bins, round(1.5 * detector.range_leakage)
    in_range = abs(echoes.range / detector.range_step - _RANGE_CELLS / 2) < _RANGE_CELLS / 2 - sides
    audible = (echoes.amplitude > _FAINTEST) & in_range
    frame = np.nonzero(audible)[0]
    distance, speed, across, up, amplitude = (field[audible] for field in echoes)
    distance, speed = distance / detector.range_step, speed / detector.speed_step

    def response(offset: Array, width: float = detector.leakage) -> Array:
        return np.exp(-0.5 * (offset / width) ** 2)

    range_bin = np.floor(distance) + np.arange(1 - sides, 1 + sides, dtype=np.float32)[:, None, None]
    doppler_bin = np.rint(speed) + np.arange(-1, 2, dtype=np.float32)[:, None]
    doppler = response(speed - doppler_bin)
    if detector.clutter_removal:
        doppler -= response(doppler_bin) * (np.sinc(speed) if detector.zero_doppler else response(speed))
    spread = amplitude * doppler * response(distance - range_bin, detector.range_leakage)
    side, neighbour, echo = np.nonzero(np.abs(spread) > _FAINTEST)
    key = (frame[echo] * _RANGE_CELLS + range_bin[side, 0, echo].astype(int)) * bins
    key += (doppler_bin[neighbour, echo].astype(int) + bins // 2) % bins
    cells, cell = np.unique(key, return_inverse=True)

    def total(values: Array) -> Array:
        return np.bincount(cell, values, len(cells))

    spread, phase = spread[side, neighbour, echo], 2 * np.pi * rng.random(len(speed), np.float32)[echo]
    real, imaginary, weight = spread * np.cos(phase), spread * np.sin(phase), spread**2
    sum_real, sum_imaginary = total(real), total(imaginary)
    coherent = sum_real**2 + sum_imaginary**2
    power = (coherent + total(weight)) / 2
    in_phase = (real * sum_real[cell] + imaginary * sum_imaginary[cell]) / (coherent + 0.05 * power)[cell]
    off_bin = (speed - doppler_bin)[neighbour, echo]
    directions = []
    # A wide array picks the strongest echo, and two rows only blend them.
    shares = (weight**2, weight**2 if detector.square_array else weight)
    for sines, coupling, share in zip((across, up), detector.doppler_coupling, shares, strict=True):
        seen = sines[echo] + coupling * off_bin
        mean = total(share * seen) / total(share)
        directions.append(mean + detector.glint * total(in_phase * (seen - mean[cell])))

    frame = cells // (bins * _RANGE_CELLS)
    strongest = np.zeros(len(audible))
    np.maximum.at(strongest, frame, power)
    found = (power > 1) & (power > strongest[frame] * 10 ** (-detector.dynamic_range / 10))
    for step in [bins, -bins] * detector.range_peaks_only + [1, -1] * detector.doppler_peaks_only:
        beside = np.searchsorted(cells, cells + step).clip(max=len(cells) - 1)
        found &= (cells[beside] != cells + step) | (power >= power[beside])
    if detector.one_speed:
        row = np.unique(cells // bins, return_inverse=True)[1]
        peaks, noisy = np.zeros(len(cells)), found * power * rng.standard_exponential(len(cells))
        np.maximum.at(peaks, row, noisy)
        found &= noisy == peaks[row]
    distance, speed = (
        cells // bins % _RANGE_CELLS * detector.range_step,
        (cells % bins - bins // 2) * detector.speed_step,
    )
    return tuple(column[found] for column in (frame, distance, speed, *directions, power))
