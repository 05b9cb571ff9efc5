from pathlib import Path
from typing import Annotated

from mmkp_ros.cli.options import Cfg, Height, Rate, RigFile, Tilt
from mmkp_ros.cli.reading import Axes, Columns, Recording, Snr, Topic, Units


def command(
    recording: Annotated[Path, Recording],
    cfg: Cfg = None,
    rig: RigFile = None,
    height: Height = None,
    tilt: Tilt = None,
    rate: Rate = None,
    topic: Topic = None,
    axes: Axes = None,
    snr: Snr = None,
    units: Units = None,
    columns: Columns = None,
) -> None:
    """Show how a recording is read, and print its points: x, y, z (m), velocity (m/s) and SNR (dB)."""
    import sys

    import orjson

    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.datasets.decoding import decoded_frames

    given = {"cfg": cfg, "rig_file": rig, "height": height, "tilt": tilt, "rate": rate, "topic": topic}
    given |= {"axes": axes, "snr": snr, "units": units, "columns": columns}
    style = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    with progress_bars() as bars:
        task = bars.add_task("Decoding", total=None, visible=not sys.stdout.isatty())
        frames = decoded_frames(recording, console.print, lambda n, of: bars.update(task, advance=n, total=of), **given)
        for frame in frames:
            sys.stdout.buffer.write(orjson.dumps(frame, option=style))
    sys.stdout.flush()
