"""Radar frames from whatever was recorded: a raw capture, a bag or a CSV file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig, load_rig
from mmkp_ros.datasets.readers.csv_points import read_csv
from mmkp_ros.radar.capture import DEFAULT_RATE, capture_clouds, known_rate
from mmkp_ros.radar.cfg import read_cfg
from mmkp_ros.radar.layouts import MAGIC

if TYPE_CHECKING:
    from mmkp_ros.datasets.readers.bags import Bag
    from mmkp_ros.datasets.readers.bags.clouds import RadarFrame

Note = Callable[[str], object]

_BAG_STARTS = (b"#ROSBAG", b"\x89MCAP", b"SQLite format", b"\x28\xb5\x2f\xfd")
_BAG_ENDS = (".bag", ".mcap", ".db3")
_TABLE_ENDS = (".csv", ".tsv")
_UTF16_STARTS = (b"\xff\xfe", b"\xfe\xff")  # as Excel's "Unicode Text" begins


def _ignore(_: str) -> None:
    pass


@dataclass(frozen=True)
class ReadOptions:
    """What a user may say about a recording. `note` hears what was assumed or skipped."""

    rig_file: Path | None = None
    height: float | None = None
    tilt: float | None = None
    topic: str | None = None
    cfg: Path | None = None
    rate: float | None = None
    note: Note = _ignore

    def rig(self, recorded: Rig | None = None) -> Rig:
        rig = recorded if recorded and not self.rig_file else load_rig(self.rig_file)
        return rig.with_first_radar(height=self.height, tilt=self.tilt)


@dataclass(frozen=True)
class Source:
    rig: Rig
    frames: Iterator["RadarFrame"]
    length: int | None = None  # in frames, where known


@contextmanager
def open_recording(path: Path, **given: Any) -> Iterator[Source]:
    """The rig and frames of a recording, whose kind is told from its content. `given` are ReadOptions."""
    options = ReadOptions(**given)
    kind = _kind(path)
    cfg_file = options.cfg or (options.rig().radars[0].cfg if kind == "capture" else None)
    cfg = read_cfg(cfg_file) if cfg_file else None
    if cfg and cfg.why_no_pose:
        raise MmkpError(cfg.why_no_pose)
    if kind == "bag":
        from mmkp_ros.datasets.readers.bags import Bag

        with Bag(path, options.note) as bag:
            yield bag_source(bag, options)
        return
    if options.topic:
        raise MmkpError(f"{path}: is not a bag, so it has no topic {options.topic}")

    known = known_rate(path, cfg, options.rate)
    rate = known or DEFAULT_RATE

    def announced_rate() -> float:
        if not known:
            options.note(f"{path}: no frame rate given; assuming {rate:g} Hz (set it with --rate or --cfg)")
        return rate

    def capture() -> Iterator[Cloud]:
        yield from capture_clouds(path, cfg, rate)
        announced_rate()  # not before, so that a file that is refused gets one message

    clouds = read_csv(path, announced_rate, options.note) if kind == "table" else capture()
    yield Source(options.rig(), ((cloud, 0, None) for cloud in clouds))


def bag_source(bag: "Bag", options: ReadOptions) -> Source:
    from mmkp_ros.datasets.readers.bags.clouds import radar_frames, radar_topics, recorded_rig

    recorded = None if options.rig_file else recorded_rig(bag)
    rig = options.rig(recorded)
    topics = radar_topics(bag, rig, options.topic, recorded is not None, options.note)
    return Source(rig, radar_frames(bag, rig, topics), max(map(bag.count, topics.values())))


def read_clouds(path: str | Path, **given: Any) -> Iterator[Cloud]:
    """The first radar's clouds, in its own frame."""
    with open_recording(Path(path), **given) as source:
        yield from (cloud for cloud, radar, _ in source.frames if radar == 0)


def _kind(path: Path) -> str:
    if path.is_dir() or path.name == "metadata.yaml":
        return "bag"
    if path.is_fifo():
        return "table" if path.suffix.lower() in _TABLE_ENDS else "capture"
    with path.open("rb") as file:
        head = file.read(1 << 16)
    if not head:
        raise MmkpError(f"{path}: the file is empty")
    if head.startswith(_BAG_STARTS) or path.suffix.lower() in _BAG_ENDS:
        return "bag"
    if MAGIC not in head and (
        b"\0" not in head or head.startswith(_UTF16_STARTS) or path.suffix.lower() in _TABLE_ENDS
    ):
        return "table"
    if head.startswith(b"PK\x03\x04"):
        raise MmkpError(f"{path}: is a spreadsheet or an archive; save it as CSV, or unpack it")
    return "capture"
