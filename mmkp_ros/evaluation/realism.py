"""Real recordings that have no skeletons, beside an actor who does the same before a simulated radar."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import SNR, VELOCITY, Z
from mmkp_ros.core.rig import Rig
from mmkp_ros.datasets.rooms import RoomRecording
from mmkp_ros.evaluation.tables import Table
from mmkp_ros.simulation.actor import Actor
from mmkp_ros.simulation.detectors import DETECTORS
from mmkp_ros.simulation.room import Room

NEAR = 0.8  # metres along the floor, within which a point is the person's
COLUMNS = ("points a frame", "empty frames %", "median height m", "below 0.6 m %", "Doppler spread m/s", "ripple m/s")
_EXERCISES = {"boxing": "punch", "jack": "jumping_jack", "jump": "jump", "squats": "squat"}
_SECONDS = 40

Frames = list[Array]


def side_by_side(recordings: Iterable[RoomRecording]) -> Table:
    groups: dict[tuple[str, str], list[list[float]]] = defaultdict(list)
    for seed, recording in enumerate(recordings):
        for case, real, simulated in _cases(recording, seed):
            for source, frames in (("real", real), ("simulated", simulated)):
                groups[case, source].append(_figures(frames, recording.truth["rate"]))
    rows = [(*key, *np.ma.masked_invalid(figures).mean(axis=0).tolist()) for key, figures in groups.items()]
    return Table("A person's points, as the mean over recordings", ("case", "clouds", *COLUMNS), rows)


def _cases(recording: RoomRecording, seed: int) -> Iterator[tuple[str, Frames, Frames]]:
    t, pose = np.array([cloud.t for cloud in recording.clouds]), recording.rig.radars[0].pose
    assert pose
    clouds = [pose.apply(cloud.points) for cloud in recording.clouds]
    kind = recording.name.rpartition("/")[2].partition("_")[0]

    def acted(actor: Actor, detector: str) -> Frames:
        return _simulated(actor, recording.rig, detector, recording.truth["rate"], seed)

    if recording.place is not None:
        band, path = "60" if "60ghz" in recording.name else "77", recording.place[300:700:10]
        actor = Actor(path[0, 0], path[0, 1], seed=seed).walk(*path[1:])
        yield f"walking, {band} GHz", _near(clouds, recording.place), acted(actor, f"mmgait-{band}")
    for start, end, posture, distance in recording.truth.get("spans", ()):
        actor = Actor(distance, 0, seed=seed + distance)
        actor = (actor.sit() if posture == "sitting" else actor).wait(_SECONDS / 2).fidget().wait(_SECONDS / 2)
        span = clouds[np.searchsorted(t, start) : np.searchsorted(t, end)]
        yield f"{posture} still", _near(span, np.array([distance, 0])), acted(actor, "people-tracking")
    if kind in _EXERCISES:
        points = np.concatenate(clouds)
        x, y = np.median(points[points[:, VELOCITY] != 0, :2], axis=0)
        actor = Actor(x, y, seed=seed).exercise(_EXERCISES[kind], 8)
        yield "exercising", _near(clouds, np.array([x, y])), acted(actor, "radhar")


def _simulated(actor: Actor, rig: Rig, detector: str, rate: float, seed: int) -> Frames:
    room = Room([actor.motion()], rig, replace(DETECTORS[detector], rate=rate), seed=seed)
    return _near([cloud.points for cloud in room.clouds_in_rig()], room.people[0].at(room.times)[0][:, 0, :2])


def _near(clouds: Frames, places: Array) -> Frames:
    pairs = zip(clouds, np.broadcast_to(places, (len(clouds), 2)), strict=True)
    return [points[np.linalg.norm(points[:, :2] - place, axis=1) < NEAR] for points, place in pairs]


def _figures(frames: Frames, rate: float) -> list[float]:
    """COLUMNS. The ripple is the SD of the power-weighted Doppler about its mean over a step, while that is fast."""
    counts, seen = np.array(list(map(len, frames))), [points for points in frames if len(points) > 2]
    if not seen:
        return [counts.mean(), 100 * np.mean(counts == 0), *[np.nan] * 4]
    heights = np.concatenate(frames)[:, Z]
    trunk = np.array([np.average(points[:, VELOCITY], weights=10 ** (points[:, SNR] / 10)) for points in seen])
    steady = gaussian_filter1d(trunk, 0.25 * rate)
    walking = abs(steady) > 0.6
    return [
        counts.mean(),
        100 * np.mean(counts == 0),
        np.median(heights),
        100 * np.mean(heights < 0.6),
        np.mean([points[:, VELOCITY].std() for points in seen]),
        (trunk - steady)[walking].std() if walking.mean() > 0.3 else np.nan,
    ]
