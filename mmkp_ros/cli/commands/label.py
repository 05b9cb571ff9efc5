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
    rig: RigFile = None,
) -> None:
    """Print the 3D joints of the person in a stereo video, one JSON line a frame."""
    from contextlib import closing

    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.core.errors import MmkpError
    from mmkp_ros.core.rig import load_rig
    from mmkp_ros.stereo.calibration import read_calibration
    from mmkp_ros.stereo.download import find_detector
    from mmkp_ros.stereo.offline import label_video
    from mmkp_ros.stereo.video import Videos

    described = load_rig(rig)
    calibration = calibration or (described.camera.calibration if described.camera else None)
    if calibration is None:
        raise MmkpError(f"{left}: give the cameras' --calibration; mmkp calibrate stereo makes one")
    cameras = read_calibration(calibration, unit, rectified)
    frames = labelled = 0
    with closing(Videos([left, right] if right else [left])) as videos, progress_bars() as bars:
        images = bars.track(videos.pairs(console.print), videos.frames or None, description="Labelling")
        for scene in label_video(images, videos.rate, cameras, find_detector(detector), passes, described.camera_pose):
            print(scene.to_json())
            frames, labelled = frames + 1, labelled + bool(scene.people)
    frame = "rig" if described.camera_pose else "the left camera's frame"
    console.print(f"{left}: a person in {labelled} of {frames} frames; joints are in {frame}")
