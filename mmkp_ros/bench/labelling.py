"""Live stereo labelling, by the wall clock: it takes a thread for each view."""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import cv2
import numpy as np

from mmkp_ros.bench.results import Result, share_check
from mmkp_ros.bench.workload import Workload
from mmkp_ros.stereo.calibration import Calibration, read_calibration
from mmkp_ros.stereo.cameras import size_of
from mmkp_ros.stereo.live import LivePipeline
from mmkp_ros.stereo.video import Videos

PIXELS = 640 * 480
RATE = 30
NAME = "Live labelling, a pair of images"


def run(workload: Workload) -> Iterator[Result]:
    if not (footage := workload.footage):
        yield Result(NAME, note="needs --stereo")
        return
    pairs = []
    with closing(Videos([footage.left, footage.right])) as videos:
        for _, images in islice(videos.pairs(lambda _: None), workload.count(100, least=5)):
            sizes = [size_of(image) for image in images]
            scale = np.sqrt(PIXELS / np.prod(sizes[0]))
            pairs.append(
                [cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for image in images]
            )
    pipeline = LivePipeline(Calibration([read_calibration(footage.calibration).at_sizes(sizes)]), footage.detector)
    pipeline.step(0, pairs[0])  # loads the detector
    wall, cpu = time.perf_counter(), time.process_time()
    scenes = [scene for frame, images in enumerate(pairs, start=1) for scene in pipeline.step(frame / RATE, images)]
    wall, cpu = (time.perf_counter() - wall) / len(pairs), (time.process_time() - cpu) / len(pairs)
    check = share_check(
        np.mean([bool(scene.people) for scene in scenes + pipeline.flush()]), 0.75, "of pairs with a skeleton"
    )
    yield Result(NAME, wall, check=check, note="{}x{}".format(*size_of(pairs[0][0])))
    yield Result(f"{NAME}, CPU time of both threads", cpu)
