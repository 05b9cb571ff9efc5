from pathlib import Path
from typing import Annotated

import typer

from mmkp_ros.cli.options import Cfg


def command(
    capture: Annotated[Path, typer.Argument(help="Raw bytes from a TI radar's data port.")], cfg: Cfg = None
) -> None:
    """Print a capture's points, one JSON line a frame: x, y, z (m), velocity (m/s) and SNR (dB)."""
    import sys

    import orjson

    from mmkp_ros.cli.progress import console, progress_bars
    from mmkp_ros.radar.capture import decode_file
    from mmkp_ros.radar.cfg import read_cfg
    from mmkp_ros.radar.decoder import Decoder

    decoder = Decoder(read_cfg(cfg) if cfg else None)
    style = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    with progress_bars() as bars:
        task = bars.add_task("Decoding", total=capture.stat().st_size or None, visible=not sys.stdout.isatty())
        for frame in decode_file(capture, decoder, lambda size: bars.advance(task, size)):
            sys.stdout.buffer.write(orjson.dumps({"frame": frame.number, "points": frame.points}, option=style))
    sys.stdout.flush()
    stats = decoder.stats
    console.print(
        f"{capture}: {stats.frames} frames, {stats.points} points ({decoder.format}); "
        f"dropped {stats.damaged} damaged frames and skipped {stats.skipped_bytes} bytes"
    )
    if decoder.why_no_pose:
        console.print(f"{capture}: {decoder.why_no_pose}")
