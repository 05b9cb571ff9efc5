from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.joints import COCO, KINECT
from mmkp_ros.core.rig import Radar, Rig
from mmkp_ros.core.transform import Transform
from mmkp_ros.simulation import scenes
from mmkp_ros.stereo.cameras import OPTICAL_IN_CAMERA, Lens, StereoPair
from mmkp_ros.stereo.follower import Sighting
from mmkp_ros.stereo.live import LiveLabeller
from mmkp_ros.stereo.triangulation import marks_of

LENS = Lens(np.array([[400.0, 0, 320], [0, 400, 240], [0, 0, 1]]), np.zeros(4), (640, 480))


@pytest.fixture(scope="session")
def simulated_rig():
    """A radar and a 1 m stereo pair that watch one person. The detector is the truth with MoveNet's kind of noise."""

    def build(seed=0, seconds=60, height=1.5, tilt=10.0, delay=0.08, rate=30, room=None):
        room = replace(room or scenes.walking_about(seed, seconds), rig=Rig(radars=(Radar(height=height, tilt=tilt),)))
        camera = Transform.from_rpy((-0.2, 0.5, 1.3), (2, 8, -6))
        pair = StereoPair((LENS, LENS), Transform(np.eye(3), np.array([-1.0, 0, 0])))
        times = np.arange(0, room.times[-1], 1 / rate)
        order = [KINECT.index(name if name in KINECT else "head") for name in COCO]
        truth = np.array([room.truth(t).people[0].positions[order] for t in times])
        optical = (camera @ OPTICAL_IN_CAMERA).inverse().apply(truth)

        # In each view: 1 cm afresh each frame, 2 cm that drifts over a third of a second, and one blunder in fifty.
        rng = np.random.default_rng(seed)
        fresh, slow, wild = rng.standard_normal((3, 2, *optical.shape))
        slow = gaussian_filter1d(slow, rate / 6, axis=1)
        errors = 0.01 * fresh + 0.02 * slow / slow.std() + 0.3 * wild * (rng.random((*wild.shape[:-1], 1)) < 0.02)
        pixels = np.stack([pair.project(view, optical + errors[view]) for view in range(2)])
        marks = marks_of(pair, np.concatenate([pixels, np.full_like(pixels[..., :1], 0.7)], axis=-1))
        sightings = [
            Sighting(t, 1, optical[frame].mean(0), marks[:, frame, None], np.full((2, 3), 0.7), True)
            for frame, t in enumerate(times)
        ]

        def labels():
            labeller = LiveLabeller(pair)
            return [(seen.t + 100, person) for seen in sightings for person in labeller.step(seen)]

        def clouds():
            return [Cloud(cloud.t + 100 + delay, cloud.points, cloud.frame_id) for cloud in room.clouds()]

        radar = room.rig.radars[0].pose
        return SimpleNamespace(
            radar=radar, camera=camera, pair=pair, truth=truth, sightings=sightings, labels=labels, clouds=clouds
        )

    return build
