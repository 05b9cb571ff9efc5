"""Radar frames from whatever was recorded: a raw capture, a bag, a table, a replay or an echo dump."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError, Note, naming, printable
from mmkp_ros.core.files import as_series
from mmkp_ros.datasets.readers import echo_dump
from mmkp_ros.datasets.readers.csv_points import SAMPLE_ROWS, read_csv
from mmkp_ros.datasets.readers.stream import RadarFrame, ReadOptions, Source
from mmkp_ros.datasets.readers.ti_replay import Replay, replay_files
from mmkp_ros.radar.capture import capture_clouds
from mmkp_ros.radar.cfg import read_cfg
from mmkp_ros.radar.clock import checked_rate
from mmkp_ros.radar.layouts import MAGIC

_BAG_STARTS = (b"#ROSBAG", b"\x89MCAP", b"SQLite format", b"\x28\xb5\x2f\xfd")
_BAG_ENDS = (".bag", ".mcap", ".db3")
_TABLE_ENDS = (".csv", ".tsv")
_OTHER_ENDS = (*_TABLE_ENDS, ".txt", ".json", ".bin", ".dat")
_ARCHIVE_STARTS = (b"PK\x03\x04", b"\x1f\x8b\x08")
_UTF16_STARTS = (b"\xff\xfe", b"\xfe\xff")  # as Excel's "Unicode Text" begins
_ONLY_FOR = {"topic": "bag", "units": "table", "columns": "table"}


@contextmanager
def open_recording(path: Path, **given: Any) -> Iterator[Source]:
    """The rig and frames of a recording, whose kind is told from its content. `given` are ReadOptions."""
    options = ReadOptions(**given)
    path = recording_in(path, options.note)
    kind = kind_of(path)
    for option, wanted in _ONLY_FOR.items():
        if getattr(options, option) and kind != wanted:
            raise MmkpError(f"{path}: is a {kind}, and --{option} is for a {wanted}")
    if kind == "capture" and (options.axes or options.snr):
        raise MmkpError(f"{path}: is a capture, whose format fixes its axes and SNR; leave out --axes and --snr")
    cfg_file = options.cfg or (options.rig().radars[0].cfg if kind == "capture" else None)
    cfg = read_cfg(cfg_file) if cfg_file else None
    if cfg and cfg.why_no_pose:
        raise MmkpError(cfg.why_no_pose)
    if kind == "bag":
        from mmkp_ros.datasets.readers.bags import Bag, bag_source

        with Bag(path, options.note) as bag:
            yield bag_source(bag, options)
        return
    rig = options.rig()
    if kind == "capture":
        clouds = capture_clouds(path, cfg, options.rate, options.note, cfg_wins=bool(options.cfg))
    else:
        rate = checked_rate(options.rate) if options.rate is not None else cfg.rate if cfg else None
        options = replace(options.about(path), rate=rate)
        if path.is_fifo():  # whoever writes it is waiting
            options = replace(options, sample_points=SAMPLE_ROWS)
        if kind == "replay":
            with naming(path):
                replay = Replay(path)
                rig = replay.rig(options)
            clouds = replay.clouds(rig.radars[0], options)
        else:
            clouds = (read_csv if kind == "table" else echo_dump.read_echo_dump)(path, rig.radars[0], options)
    yield Source(rig, _frames(path, clouds))


def read_clouds(path: str | Path, **given: Any) -> Iterator[Cloud]:
    """The first radar's clouds, in its own frame."""
    with open_recording(Path(path), **given) as source:
        yield from (frame.cloud for frame in source.frames if frame.radar == 0)


def recording_in(path: Path, note: Note) -> Path:
    """`path`, unless it is only a folder around one recording."""
    if not path.is_dir() or replay_files(path):
        return path
    entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    found = [entry for entry in entries if entry.is_dir() or entry.suffix.lower() in _OTHER_ENDS]
    if not found or any(entry.is_file() and end in entry.name.lower() for entry in entries for end in _BAG_ENDS):
        return path
    if len(parts := as_series(found)) > 1 and all(any(part.glob("*.mcap")) for part in parts):
        note(printable(f"{path}: reading {parts[0].name} to {parts[-1].name} as one recording"))
        return path
    if len(found) > 1:
        names = ", ".join(entry.name for entry in found[:5]) + ", ..." * (len(found) > 5)
        raise MmkpError(f"{path}: is a folder of several things ({names}); name one recording")
    note(printable(f"{path}: reading {found[0].name}"))
    return recording_in(found[0], note)


def kind_of(path: Path) -> str:
    """One of bag, replay, text dump, table and capture."""
    if path.is_dir() or path.name == "metadata.yaml":
        return "replay" if path.is_dir() and replay_files(path) else "bag"
    if path.is_fifo():
        return "table" if path.suffix.lower() in _TABLE_ENDS else "capture"
    with path.open("rb") as file:
        head = file.read(1 << 16).removeprefix(b"\xef\xbb\xbf")
    if not head:
        raise MmkpError(f"{path}: the file is empty")
    if head.startswith(_BAG_STARTS) or path.suffix.lower() in _BAG_ENDS:
        return "bag"
    if head.startswith(_ARCHIVE_STARTS):
        raise MmkpError(f"{path}: is a spreadsheet or an archive; save it as CSV, or unpack it")
    if MAGIC in head or (
        b"\0" in head and not head.startswith(_UTF16_STARTS) and path.suffix.lower() not in _TABLE_ENDS
    ):
        return "capture"
    if b"".join(head[:64].split()).startswith((b'{"', b"[{", b"[[")):
        return "replay"
    return "text dump" if echo_dump.SIGNATURE.search(head) else "table"


def _frames(path: Path, clouds: Iterator[Cloud]) -> Iterator[RadarFrame]:
    with naming(path):
        yield from map(RadarFrame, clouds)
