"""People in a room, frame by frame: what each radar reports, and the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import KINECT
from mmkp_ros.core.rig import RIG_FRAME, Radar, Rig
from mmkp_ros.core.skeleton import Event, Scene, Skeleton
from mmkp_ros.core.transform import Transform
from mmkp_ros.simulation.body import body_scatterers, visibility
from mmkp_ros.simulation.detections import Detector, detect
from mmkp_ros.simulation.driving import Drive
from mmkp_ros.simulation.fmcw import SignalChain
from mmkp_ros.simulation.motion import Motion
from mmkp_ros.simulation.propagation import Surroundings, joined
from mmkp_ros.simulation.sensor import Sensor


@dataclass(frozen=True)
class Room:
    people: Sequence[Motion]  # their ids count from 1
    rig: Rig = field(default_factory=lambda: Rig(radars=(Radar(height=1.0, tilt=0.0),)))
    sensor: Sensor | Detector = field(default_factory=Sensor)  # a Detector sees one person, and no surroundings
    surroundings: Surroundings = field(default_factory=Surroundings)
    seconds: float | None = None  # by default, until the last person's motion ends
    seed: int = 0
    drive: Drive | None = None  # moves `rig` through the room; otherwise their frames are one

    @property
    def rate(self) -> float:
        return self.sensor.rate

    @property
    def times(self) -> Array:
        seconds = self.seconds or max((person.end for person in self.people), default=0)
        return np.arange(int(seconds * self.rate + 1e-6)) / self.rate

    def truth(self, t: float) -> Scene:
        """The skeletons in `rig` at any time, and the falls that ended within a frame before it."""
        people, events = [], []
        for number, person in self._present(t):
            joints = self.drive(t)[0].inverse().apply(person.at(t)[0]) if self.drive else person.at(t)[0]
            people.append(Skeleton(number, KINECT, joints, posture=person.posture(t)))
            events += [
                Event("fall", number)
                for fall in person.falls
                if -1e-6 <= (t - person.start - fall) * self.rate < 1 - 1e-6
            ]
        return Scene(t, people, events)

    def clouds(self, radar: int = 0) -> Iterator[Cloud]:
        """One radar's frames, in its own sensor frame. The same room always gives the same ones."""
        pose = mount = self.mount(radar)
        rng = np.random.default_rng([self.seed, radar])
        if isinstance(self.sensor, Detector):
            (person,) = self.people
            for t, points in zip(self.times.tolist(), detect(person, self.times, pose, self.sensor, rng), strict=True):
                yield Cloud(t, points, self.rig.radars[radar].name)
            return
        chain = SignalChain(self.sensor, rng)
        for t in self.times.tolist():
            if self.drive:
                rig, velocity = self.drive(t)
                pose = rig @ mount
            moving = [person.at(t) for _, person in self._present(t)]
            bodies = [body_scatterers(joints, velocities, pose.translation, rng) for joints, velocities in moving]
            scatterers = joined([*bodies, self.surroundings.clutter(rng)])
            seen = visibility(scatterers.position, [joints for joints, _ in moving], pose.translation)
            echoes = self.surroundings.echoes(scatterers, seen, pose, self.sensor, rng)
            if self.drive:
                closing = (echoes.departure + echoes.arrival) @ (velocity @ pose.rotation) / 2
                echoes = echoes._replace(speed=echoes.speed - closing)
            yield Cloud(t, chain.points(echoes), self.rig.radars[radar].name)

    def clouds_in_rig(self, radar: int = 0) -> Iterator[Cloud]:
        pose = self.mount(radar)
        return (Cloud(cloud.t, pose.apply(cloud.points), RIG_FRAME) for cloud in self.clouds(radar))

    def frames(self, radar: int = 0) -> Iterator[tuple[Cloud, Scene]]:
        return ((cloud, self.truth(cloud.t)) for cloud in self.clouds(radar))

    def mount(self, radar: int = 0) -> Transform:
        mount = self.rig.radars[radar]
        if mount.pose is None:
            raise MmkpError(f"radar '{mount.name}' has no height; a simulation needs one")
        return mount.pose

    def _present(self, t: float) -> list[tuple[int, Motion]]:
        return [(number, person) for number, person in enumerate(self.people, 1) if person.start <= t <= person.end]
