"""What `mmkp calibrate radar` does, and how it reports."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmkp_ros.cli.progress import console
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import RIG_FRAME, load_rig
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.core.transform import Transform
from mmkp_ros.datasets.labelled.labels import label_topic, sightings
from mmkp_ros.datasets.readers.bags import Bag
from mmkp_ros.datasets.readers.bags.clouds import recorded_rig
from mmkp_ros.datasets.sources import ReadOptions, bag_source
from mmkp_ros.stereo.alignment.reflectors import align_by_reflectors
from mmkp_ros.stereo.alignment.rig_file import mount_on_floor, unknown_parts, write_placement
from mmkp_ros.stereo.alignment.rigid import rpy_degrees
from mmkp_ros.stereo.alignment.walk import align_by_walk


class RadarCalibration:
    def __init__(
        self, rig_file: Path, height: float | None, tilt: float | None, calibration: Path | None, overwrite: bool
    ) -> None:
        self._file, self._calibration = rig_file, calibration
        self._rig = load_rig(rig_file if rig_file.exists() else None, height=height, tilt=tilt)
        self._mount = {key: value for key, value in {"height": height, "tilt": tilt}.items() if value is not None}
        if self._rig.camera_pose and not overwrite:
            raise MmkpError(f"{rig_file}: places the camera already; pass --overwrite to replace that pose")
        if calibration:
            calibration.stat()

    def by_reflectors(self, path: Path, unit: str | None) -> None:
        if self._rig.radars[0].height is None:
            raise MmkpError(f"{path}: reflectors do not show where the floor is; give the radar's --height and --tilt")
        calibration = self._calibration or (self._rig.camera.calibration if self._rig.camera else None)
        camera, residuals = align_by_reflectors(path, calibration, unit)
        print(f"residuals: {', '.join(f'{100 * residual:.1f}' for residual in residuals)} cm")
        print(f"RMS: {100 * np.sqrt(np.mean(residuals**2)):.1f} cm")
        self._write(camera, None)

    def by_walk(self, path: Path, topic: str | None) -> None:
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            raise MmkpError(f"{path}: give a bag, or the reflectors' positions as YAML")
        radar = self._rig.radars[0]
        with Bag(path, console.print) as bag, console.status("Fitting the walk"):
            source = bag_source(bag, ReadOptions(topic=topic or radar.topic, note=console.print))
            clouds = (cloud for cloud, index, _ in source.frames if index == 0)
            fit = align_by_walk(clouds, self._skeletons(bag), str(path), radar.height)
        metres, degrees, seconds = fit.sigmas
        print(f"radar frames: {fit.frames}; the body explains {fit.explained:.0%} of the points about it")
        print("median residuals: {:.3f} m in range, {:.1f} and {:.1f} degrees, {:.2f} m/s".format(*fit.residuals))
        print(f"scatter of the result: {100 * metres:.1f} cm, {degrees:.2f} degrees, {1e3 * seconds:.1f} ms")
        print(f"radar delay: {1e3 * fit.delay:.0f} ms")
        measured = mount_on_floor(fit.up, fit.height)
        print("radar, from the floor: height {height:.3f} m, tilt {tilt:.1f}, roll {roll:.1f}".format(**measured))
        if radar.tilt is not None and abs(radar.tilt - measured["tilt"]) > 3:
            console.print(f"the given tilt of {radar.tilt:g} is kept; leave it out to use the one from the floor")
        if radar.height is None:
            console.print("from the walk alone the height may be off by 10 cm; measure it and give --height")
        self._mount |= unknown_parts(measured, radar)
        self._write(fit.camera, fit.delay)

    def _skeletons(self, bag: Bag) -> Iterator[tuple[float, Skeleton]]:
        """In the camera's frame. Those recorded in `rig` are taken back by the pose that placed them."""
        placed_by = (recorded_rig(bag) or self._rig).camera_pose
        for t, frame, people in sightings(bag, label_topic(bag)):
            if len(people) != 1:
                continue
            positions = people[0].positions
            if frame.split("/")[-1] == RIG_FRAME:
                if placed_by is None:
                    raise MmkpError(f"{bag.path}: its skeletons are in rig; give the --rig that it was recorded with")
                positions = placed_by.inverse().apply(positions)
            yield t, Skeleton(people[0].id, people[0].names, positions)

    def _write(self, camera_in_radar: Transform, delay: float | None) -> None:
        radar = self._rig.with_first_radar(**self._mount).radars[0].pose
        assert radar
        camera = radar @ camera_in_radar
        write_placement(self._file, self._mount, camera, delay, self._calibration)
        print("camera in rig: {:.3f}, {:.3f}, {:.3f} m".format(*camera.translation), end="; ")
        print("roll {:.1f}, pitch {:.1f}, yaw {:.1f}".format(*rpy_degrees(camera)))
        console.print(f"wrote {self._file}")
