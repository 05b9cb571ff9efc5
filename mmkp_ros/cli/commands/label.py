from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli.options import RigFile


def command(
    left: Annotated[Path, typer.Argument(help="The left camera's video. Alone, it holds both views side by side.")],
    right: Annotated[Path | None, typer.Argument(help="The right camera's video.")] = None,
    calibration: Annotated[Path | None, typer.Option(help="Stereo calibration; by default the rig file's.")] = None,
    detector: Annotated[str, typer.Option(help="MoveNet: a .tflite file, or lightning to download it.")] = "lightning",
    unit: Annotated[str | None, typer.Option(help="The calibration's unit of length: m, cm, mm or in.")] = None,
    rectified: Annotated[bool, typer.Option("--rectified", help="The videos are already rectified.")] = False,
    passes: Annotated[int, typer.Option(min=1, max=16, help="Detector passes over each image; 1 is fastest.")] = 4,
    lag: Annotated[
        int | None, typer.Option(help="Frames by which each instant comes later in RIGHT.", show_default="found")
    ] = None,
    rig: RigFile = None,
) -> None:
    """Print the 3D joints of the person in a stereo video, one JSON line a frame."""
    from contextlib import closing
    from dataclasses import replace
    from itertools import chain

    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.core.errors import MmkpError
    from mmkp_ros.core.rig import load_rig
    from mmkp_ros.core.skeleton import Scene
    from mmkp_ros.stereo.calibration import read_calibration
    from mmkp_ros.stereo.download import find_detector
    from mmkp_ros.stereo.lag import OutOfStep
    from mmkp_ros.stereo.offline import label_video
    from mmkp_ros.stereo.video import Videos

    described = load_rig(rig)
    calibration = calibration or (described.camera.calibration if described.camera else None)
    if calibration is None:
        raise MmkpError(f"{left}: give the cameras' --calibration; mmkp calibrate stereo makes one")
    if lag and not right:
        raise MmkpError(f"{left}: --lag is for two videos")
    cameras, pose = read_calibration(calibration, unit, rectified), described.camera_pose

    def label(lag: int | None) -> None:
        """Times and lines follow the left video."""
        unpaired, count, labelled, notes = max(-(lag or 0), 0), 0, 0, list[str]()
        with closing(Videos([left, right] if right else [left])) as videos, progress_bars() as bars:
            rate, in_step = videos.rate, lag is not None or not right
            if lag:
                videos.skip(lag > 0, abs(lag))
            images = bars.track(videos.pairs(notes.append), videos.frames or None, description="Labelling")
            scenes = label_video(images, rate, cameras, find_detector(detector), passes, pose, in_step)
            for count, scene in enumerate(chain([Scene(0)] * unpaired, scenes), 1):
                print(replace(scene, t=(count - 1) / rate).to_json())
                labelled += bool(scene.people)
        frame = "rig" if pose else "the left camera's frame"
        console.print(*notes, f"{left}: a person in {labelled} of {count} frames; joints are in {frame}", sep="\n")

    try:
        label(lag)
    except OutOfStep as found:
        console.print(f"{found}; starting again with --lag {found.lag}")
        label(found.lag)
