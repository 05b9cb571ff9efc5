"""A dataset's summary, as text."""

from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

from mmkp_ros.cli.progress import console, progress_bars
from mmkp_ros.core.errors import printable
from mmkp_ros.datasets.labelled.motion import CATEGORIES
from mmkp_ros.datasets.labelled.recording import PARTS
from mmkp_ros.datasets.labelled.store import recordings_in_pieces
from mmkp_ros.datasets.labelled.summary import Summary


def report_written(path: Path) -> None:
    summary = _summarise(path)
    frames = sum(subject.frames for subject in summary.subjects.values())
    console.print(f"{path}: {frames} frames, {summary.labelled.total()} labelled; {_split(summary)}")
    _warn(path, summary)


def print_summary(path: Path) -> None:
    summary = _summarise(path)
    numbers = ("recordings", "minutes", "frames", "points/frame", *PARTS)
    table = Table("subject", *(Column(title, justify="right") for title in numbers), box=None, pad_edge=False)
    for name, subject in summary.subjects.items():
        cells = (subject.recordings, f"{subject.seconds / 60:.1f}", subject.frames)
        labelled = (subject.labelled[part] for part in range(len(PARTS)))
        table.add_row(printable(name), *map(str, (*cells, round(subject.points / max(subject.frames, 1)), *labelled)))
    Console(markup=False, highlight=False, emoji=False, width=200).print(table)

    labelled_frames, points = max(summary.labelled.total(), 1), max(summary.motion.sum(), 1)
    joints = (f"{name} {count / labelled_frames:.0%}" for name, count in summary.joints.items())
    motion = (f"{name} {count / points:.0%}" for name, count in zip(CATEGORIES, summary.motion, strict=True) if count)
    print(f"\nlabelled frames: {summary.labelled.total()}; {_split(summary)}")
    print(printable(f"valid joints: {', '.join(joints)}"))
    print(f"points: {', '.join(motion) or 'none'}")
    for origin in summary.origins:
        print(printable(f"from: {origin}"))
    _warn(path, summary)


def _summarise(path: Path) -> Summary:
    with progress_bars() as bars:
        return Summary(bars.track(recordings_in_pieces(path), description="Reading"))


def _split(summary: Summary) -> str:
    shares = "/".join(f"{share:.0f}" for share in summary.shares)
    return f"split {shares} by {'subject' if summary.by_subject else 'time'}"


def _warn(path: Path, summary: Summary) -> None:
    for warning in summary.warnings():
        console.print(printable(f"{path}: {warning}"))
