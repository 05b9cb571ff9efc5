"""One radar's ports and chirp, from the rig file and what a user gave on top of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import look_up
from mmkp_ros.radar.budget import frame_budget
from mmkp_ros.radar.cfg import ChirpConfig, find_cfg, read_cfg
from mmkp_ros.radar.stream import Finding, Level

_COARSE_VELOCITY = 0.5  # m/s; most of a body moves more slowly
_FEW_POINTS = 100
_SAME_FREQUENCY = 20e6  # Hz; wider than any of these receivers' IF band


@dataclass(frozen=True)
class Setup:
    name: str
    frame_id: str | None
    port: str | None
    cli_port: str | None
    cfg: ChirpConfig | None
    findings: list[Finding]  # what is amiss before any port is opened

    @classmethod
    def of(cls, rig: Rig, name: str | None, port: str | None, cli_port: str | None, cfg_file: Path | None) -> Self:
        name = name or rig.radars[0].name
        radar = look_up("radar", name, {radar.name: radar for radar in rig.radars})
        cfg_file = cfg_file or radar.cfg
        cfg = read_cfg(cfg_file) if cfg_file else None
        findings = []
        if cfg:
            # Another radar's file may lie on another computer.
            files = {other.name: find_cfg(other.cfg) for other in rig.radars if other.cfg and other is not radar}
            others = {other: read_cfg(file) for other, file in files.items() if file.is_file()}
            findings = cfg_findings(cfg) + interference(name, cfg, others)
        return cls(name, radar.frame_id, port or radar.port, cli_port or radar.cli_port, cfg, findings)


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
