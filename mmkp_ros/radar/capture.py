"""Files of raw bytes from a radar's data port."""

from collections.abc import Callable, Iterator
from pathlib import Path

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.cfg import ChirpConfig
from mmkp_ros.radar.clock import FrameCounter, checked_rate
from mmkp_ros.radar.decoder import Decoder, Frame

DEFAULT_RATE = 10.0
_READ_BYTES = 1 << 17


def read_capture(path: Path, cfg: ChirpConfig | None = None) -> Iterator[Frame]:
    """Every whole frame, in constant memory. A file without one is an error."""
    return decode_file(path, Decoder(cfg))


def decode_file(path: Path, decoder: Decoder, advance: Callable[[int], object] | None = None) -> Iterator[Frame]:
    """As `read_capture`, for a caller that wants the decoder's tally, or to hear how many bytes each read took."""
    with path.open("rb", buffering=0) as file:
        while data := file.read(_READ_BYTES):
            yield from decoder.feed(data)
            if advance:
                advance(len(data))
    yield from decoder.finish()
    tally = decoder.tally
    if tally.frames:
        return
    if tally.damaged:
        raise MmkpError(
            f"{path}: no whole TI radar frame: {tally.damaged} begin, but are cut, damaged or of an unknown format"
        )
    if tally.skipped_bytes:
        raise MmkpError(f"{path}: not a capture of a TI radar's data port: no frame begins anywhere in it")
    raise MmkpError(f"{path}: the file is empty")


def capture_clouds(path: Path, cfg: ChirpConfig | None = None, rate: float = DEFAULT_RATE) -> Iterator[Cloud]:
    """Sensor-frame clouds, timed from 0 by the frame counter. A format that cannot give pose is an error."""
    rate, counter, decoder = checked_rate(rate), FrameCounter(), Decoder(cfg)
    for frame in decode_file(path, decoder):
        if len(frame.points) and decoder.pose_obstacle:
            break
        counter.advance(frame.number)
        yield Cloud(counter.elapsed / rate, frame.points)
    if decoder.pose_obstacle:
        raise MmkpError(f"{path}: {decoder.pose_obstacle}")
