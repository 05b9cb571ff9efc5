"""One radar's ports and chirp, from the rig file and what a user gave on top of it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.rig import Rig
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.radar.cfg import ChirpConfig, find_cfg, read_cfg
from mmkp_ros.radar.findings import Finding, cfg_findings, interference


@dataclass(frozen=True)
class Setup:
    name: str
    frame_id: str | None
    port: str | None
    cli_port: str | None
    cfg: ChirpConfig | None
    findings: list[Finding]  # what is amiss before any port is opened

    @classmethod
    def of(cls, rig: Rig, name: str | None, port: str | None, cli_port: str | None, cfg_file: Path | None) -> Setup:
        radars = {radar.name: radar for radar in rig.radars}
        name = name or rig.radars[0].name
        if name not in radars:
            raise MmkpError(unknown_name("radar", name, list(radars)))
        radar = radars.pop(name)
        cfg_file = cfg_file or radar.cfg
        cfg = read_cfg(cfg_file) if cfg_file else None
        findings = []
        if cfg:
            # Another radar's file may lie on another computer.
            files = {other.name: find_cfg(other.cfg) for other in radars.values() if other.cfg}
            others = {other: read_cfg(file) for other, file in files.items() if file.is_file()}
            findings = cfg_findings(cfg) + interference(name, cfg, others)
        return cls(name, radar.frame_id, port or radar.port, cli_port or radar.cli_port, cfg, findings)
