"""What the node's diagnostics and `mmkp doctor` tell a user."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from mmkp_ros.radar.budget import frame_budget
from mmkp_ros.radar.cfg import ChirpConfig

_COARSE_VELOCITY = 0.5  # m/s; most of a body moves more slowly
_FEW_POINTS = 100
_SAME_FREQUENCY = 20e6  # Hz; wider than any of these receivers' IF band


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


class Finding(NamedTuple):
    level: Level
    text: str


def cfg_findings(cfg: ChirpConfig) -> list[Finding]:
    findings = [Finding(Level.WARN, cfg.why_no_pose)] if cfg.why_no_pose else []
    if cfg.velocity_resolution > _COARSE_VELOCITY:
        coarse = f"velocity comes in steps of {cfg.velocity_resolution:.2f} m/s, so most points will read 0"
        findings.append(Finding(Level.WARN, f"{cfg.path}: {coarse}; raise the loops in frameCfg, or the idle time"))
    budget = frame_budget(cfg)
    # With peak grouping, as in TI's own files, a room gives a few dozen points.
    grouped = any(len(cfar) == 9 and cfar[8] for cfar in cfg.script.all("cfarCfg", 1))
    if budget.can_overrun and (budget.points < _FEW_POINTS or (budget.halts and not grouped)):
        frame = f"a frame of over {budget.points} points" if budget.points > 0 else "even a frame without points"
        outcome = "halts the board until it is reset" if budget.halts else "cannot be sent in time"
        findings.append(Finding(Level.WARN, f"{cfg.path}: {frame} {outcome}; {budget.cure}"))
    return findings


def interference(name: str, cfg: ChirpConfig, others: Mapping[str, ChirpConfig]) -> list[Finding]:
    """The other radars whose chirps can run alongside this one's, and so make ghosts."""
    return [
        Finding(
            Level.WARN,
            f"{name} and {other} both start at {cfg.start_frequency / 1e9:g} GHz and may interfere; "
            "move one start frequency (profileCfg) by 0.05 GHz or more",
        )
        for other in others
        if abs(cfg.start_frequency - others[other].start_frequency) < _SAME_FREQUENCY
    ]
