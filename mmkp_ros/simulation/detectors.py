"""Detectors that were fitted to the statistics of public recordings, and random ones about those."""

from dataclasses import replace

import numpy as np

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.simulation.detections import Detector

_WALKS = Detector(
    margin=10, dynamic_range=17, limbs=(-1, 1), flutter=0.14, angle_noise=(0.018, 0.07), doppler_coupling=(0, 0.01)
)
DETECTORS = {
    # An IWR1443 with a low threshold, at 2 m.
    "mars": Detector(
        range_step=0.0293,
        range_bias=-0.015,
        speed_step=0.356,
        doppler_bins=16,
        leakage=1.0,
        max_points=64,
        margin=29,
        dynamic_range=30,
        beam=(55, 23),
        limbs=(-3, 0.5),
        head=1.5,
        hands=2.5,
        diffuse=0.36,
        lobe=0.25,
        flutter=0.5,
        echo=-22,
        threshold=6.6,
        snr_scale=0.4,
        angle_noise=(0.045, 0.08),
        glint=0.45,
        doppler_coupling=(0, -0.06),
        angle_scale=(0.9, 0.9),
        elevation_bias=0.1,
    ),
    # An IWR6843AOP with coarse Doppler and peak grouping.
    "mmfi": Detector(
        range_step=0.041,
        range_bias=0.08,
        speed_step=0.604,
        doppler_bins=16,
        leakage=0.53,
        zero_doppler=False,
        doppler_peaks_only=True,
        margin=7,
        dynamic_range=36,
        beam=(70, 52),
        limbs=(4.5, 3),
        hands=3.5,
        diffuse=0.13,
        lobe=0.85,
        flutter=0.45,
        tremor=0.008,
        echo=-13,
        threshold=11.5,
        snr_scale=0.9,
        angle_noise=(0.03, 0.05),
        glint=1.6,
        doppler_coupling=(0.005, -0.02),
        angle_scale=(0.92, 1.05),
        square_array=True,
        elevation_bias=-0.04,
        outliers=0.008,
    ),
    # The out-of-box demo on an IWR1443 and on an IWR6843, across a room.
    "mmgait-77": replace(_WALKS, speed_step=0.294, doppler_bins=16),
    "mmgait-60": replace(_WALKS, speed_step=0.147, falloff=1.2, beam=(50, 21), elevation_bias=0.03),
    # TI's people-tracking firmware, high on a wall. It detects in range and azimuth, and then finds each speed.
    "people-tracking": Detector(
        rate=18.18,
        range_step=0.063,
        range_leakage=1.4,
        speed_step=0.07,
        doppler_bins=128,
        leakage=0.6,
        zero_doppler=False,
        one_speed=True,
        repeats=2.2,
        margin=10,
        dynamic_range=17,
        falloff=1.7,
        beam=(60, 40),
        limbs=(-9, -12),
        feet=12,
        waist=-20,
        fading=4,
        flutter=0.2,
        tremor=0.006,
        echo=-18,
        threshold=7,
        snr_scale=0.65,
        angle_noise=(0.012, 0.02),
        glint=0.2,
        angle_step=0.01,
        square_array=True,
        multipath=0.025,
        outliers=0.005,
    ),
    # An IWR1443 without clutter removal.
    "radhar": Detector(
        rate=30,
        speed_step=0.616,
        doppler_bins=16,
        clutter_removal=False,
        doppler_peaks_only=True,
        margin=10,
        dynamic_range=14,
        threshold=20,
        snr_scale=0.5,
        echo=-22,
        limbs=(0, -3),
        beam=(50, 20),
        elevation_bias=0.02,
    ),
}
# Of DETECTORS in turn. Limbs are hardest to follow on the sparse ones, so people who exercise meet those more often.
_SHARES = (0.11, 0.18, 0.17, 0.21, 0.28, 0.05)
_EXERCISE_SHARES = (0.2, 0.5, 0.06, 0.07, 0.1, 0.07)
_RATES = (5, 6.25, 7.5, 10, 12.5, 15, 18.18, 20, 30)


def find_detector(name: str) -> Detector:
    if name.lower() not in DETECTORS:
        raise MmkpError(unknown_name("detector", name, list(DETECTORS)))
    return DETECTORS[name.lower()]


def any_detector(rng: np.random.Generator, exercising: bool = False) -> Detector:
    """One of DETECTORS with every figure varied, now and then by far."""
    base = DETECTORS[str(rng.choice(list(DETECTORS), p=_EXERCISE_SHARES if exercising else _SHARES))]
    far = rng.random() < 0.35
    width = 1.6 if far else 0.8

    def scaled(spread: float, *names: str) -> dict[str, object]:
        return {
            n: _plain(getattr(base, n) * np.exp(width * rng.normal(0, spread, np.shape(getattr(base, n)))))
            for n in names
        }

    def shifted(spread: float, *names: str) -> dict[str, object]:
        return {n: _plain(getattr(base, n) + width * rng.normal(0, spread, np.shape(getattr(base, n)))) for n in names}

    changes = scaled(0.4, "diffuse", "lobe", "flutter", "glint", "angle_noise")
    changes |= scaled(0.6, "tremor", "outliers", "strays", "repeats", "multipath")
    changes |= scaled(0.15, "leakage", "falloff", "dynamic_range", "beam", "snr_scale")
    changes |= scaled(0.04, "angle_scale") | shifted(3, "margin", "echo") | shifted(2.5, "limbs", "head", "hands")
    changes |= shifted(4, "feet", "waist")
    changes |= shifted(0.025, "range_bias", "doppler_coupling") | shifted(0.045, "elevation_bias")
    if far:
        changes |= scaled(0.2, "range_step", "speed_step")
        changes |= {name: rng.random() < 0.4 for name in ("zero_doppler", "doppler_peaks_only", "square_array")}
        changes |= {"fading": rng.uniform(0, 5), "one_speed": rng.random() < 0.1 + 0.5 * base.one_speed}
        changes |= {"range_peaks_only": rng.random() < 0.15, "rate": float(rng.choice(_RATES))}
    return replace(base, **changes)  # type: ignore[arg-type]


def _plain(values: np.ndarray) -> object:
    return tuple(values.tolist()) if values.ndim else float(values)
