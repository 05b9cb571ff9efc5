from pathlib import Path
from typing import Annotated, Any

from mmkp_ros.cli.options import READING, Recording, takes


@takes(READING)
def command(recording: Annotated[Path, Recording], **given: Any) -> None:
    """Show how a recording is read, and print its points: x, y, z (m), velocity (m/s) and SNR (dB)."""
    import sys

    import orjson

    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.datasets.decoding import decoded_frames

    style = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    with progress_bars() as bars:
        task = bars.add_task("Decoding", total=None, visible=not sys.stdout.isatty())
        frames = decoded_frames(recording, console.print, lambda n, of: bars.update(task, advance=n, total=of), **given)
        for frame in frames:
            sys.stdout.buffer.write(orjson.dumps(frame, option=style))
    sys.stdout.flush()
