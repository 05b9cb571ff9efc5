"""The note beside a saved capture, since the bytes themselves do not tell their rate."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from mmkp_ros.core.files import atomic_output
from mmkp_ros.core.settings import Settings, read_yaml, validated
from mmkp_ros.radar.cfg import ChirpConfig
from mmkp_ros.radar.clock import MAX_RATE, MIN_RATE, checked_rate


class _Note(Settings):
    version: Literal[1] = 1
    rate: float = Field(ge=MIN_RATE, le=MAX_RATE)


def note_path(capture: Path) -> Path:
    return capture.with_name(f"{capture.name}.yaml")


def save_rate(capture: Path, rate: float) -> None:
    with atomic_output(note_path(capture)) as draft:
        draft.write_text(f"version: 1\nrate: {rate:.6g}\n", encoding="utf-8")


def known_rate(capture: Path, cfg: ChirpConfig | None, rate: float | None) -> float | None:
    """The rate given, else the .cfg's, else the one saved with the capture."""
    if rate is not None:
        return checked_rate(rate)
    if cfg:
        return cfg.rate
    note = note_path(capture)
    return validated(_Note, read_yaml(note), note).rate if note.is_file() else None
