"""The driver's diagnosis, run once for a user."""

import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.radar.budget import frame_budget
from mmkp_ros.radar.capture import read_capture
from mmkp_ros.radar.cfg import ChirpConfig
from mmkp_ros.radar.console import Console, why_no_answer
from mmkp_ros.radar.driver import Driver
from mmkp_ros.radar.finder import PortFinder
from mmkp_ros.radar.link import Link
from mmkp_ros.radar.ports import port_problem
from mmkp_ros.radar.script import CLI_BAUD
from mmkp_ros.radar.setup import Setup
from mmkp_ros.radar.stream import Finding, Level, Stream

Report = Iterator[tuple[str, Finding]]  # a subject, and what was found of it
_START_SECONDS = 20.0


def examine(setup: Setup, capture: Path | None = None, seconds: float = 3.0) -> Report:
    """Stops at the first error, since later checks rest on earlier ones."""
    if setup.cfg:
        yield "cfg", Finding(Level.OK, _describe(setup.cfg))
    yield from (("cfg", finding) for finding in setup.findings)
    if capture:
        yield from _examine_capture(capture, setup.cfg)
    else:
        yield from _examine_board(setup, seconds)


def _describe(cfg: ChirpConfig) -> str:
    budget = frame_budget(cfg)
    reach = min([cfg.max_range, *(fov[3] for fov in cfg.script.all("cfarFovCfg", 1) if len(fov) == 4 and fov[1] == 0)])
    return (
        f"for {cfg.script.firmware}; {cfg.rate:.3g} Hz, {cfg.tx} transmitters; "
        f"range to {reach:.1f} m by {100 * cfg.range_resolution:.1f} cm; "
        f"velocity to {cfg.max_velocity:.1f} m/s by {cfg.velocity_resolution:.2f}; "
        f"time for {max(budget.points, 0)} of the firmware's {budget.most_points} points a frame"
    )


def _examine_capture(capture: Path, cfg: ChirpConfig | None) -> Report:
    stream = Stream(cfg, None)
    for frame in read_capture(capture, stream.decoder):
        stream.clouds([frame])
    clock = f"{1 / period:.3g} Hz by the board's clock" if (period := stream.decoder.period) else None
    yield "rate", Finding(Level.OK, clock or "the frames carry no clock")
    yield from _examine_stream(stream, stream.findings(live=False))


def _examine_board(setup: Setup, seconds: float) -> Report:
    one_port = setup.cfg.script.low_power if setup.cfg else None
    try:
        port, cli_port = PortFinder(setup.port, setup.cli_port, one_port).find()
    except MmkpError as error:
        yield "ports", Finding(Level.ERROR, str(error))
        return
    if problem := port_problem(port) or (cli_port and port_problem(cli_port)):
        yield "ports", Finding(Level.ERROR, problem)
        return
    yield "ports", Finding(Level.OK, f"data on {port}" + (f", commands on {cli_port}" if cli_port else ""))
    yield "permissions", Finding(Level.OK, "you may read and write them")
    firmware, cfgs = _ask_firmware(cli_port) if cli_port and cli_port != port and not setup.cfg else (None, "")
    if firmware:
        yield "firmware", firmware

    stream = Stream(setup.cfg, None)
    driver = Driver(stream, port, cli_port, on_cloud=lambda cloud: None)
    findings, rate = _watch(driver, seconds)
    if driver.firmware:
        yield "firmware", Finding(Level.OK, driver.firmware)
    if not stream.decoder.stats.frames:
        if firmware and firmware.level == Level.OK and not stream.decoder.stats.skipped_bytes:
            yield "sensor", Finding(Level.OK, f"ready, and not yet started; start it with {cfgs or 'its own --cfg'}")
        else:
            yield "sensor", Finding(Level.ERROR, findings[0].text)
        return
    if rate:
        yield "rate", Finding(Level.OK, f"{rate:.1f} Hz")
    yield from _examine_stream(stream, findings)


def _ask_firmware(cli_port: str) -> tuple[Finding, str]:
    """What it is, and the shipped chirp files that suit it."""
    with closing(Link(cli_port, CLI_BAUD)) as link:
        console = Console(link)
        if not console.answers():
            silence = f"{cli_port}: no answer; the ports may be swapped, or {why_no_answer(cli_port)}"
            return Finding(Level.WARN, silence), ""
        console.identify()
        firmware, cfgs = console.describe()
        return Finding(Level.OK, firmware), cfgs


def _watch(driver: Driver, seconds: float) -> tuple[list[Finding], float]:
    thread, stream, step = threading.Thread(target=driver.run), driver.stream, 0.05
    thread.start()
    try:
        left, waited = seconds, 0.0
        while left > 0 and waited < _START_SECONDS + seconds:
            if driver.fault and not driver.searching:
                break
            thread.join(step)
            waited += step
            left -= step if stream.decoder.stats.frames else 0
        return driver.findings(), stream.measured_rate
    finally:
        driver.cancelled.set()
        thread.join()


def _examine_stream(stream: Stream, findings: list[Finding]) -> Report:
    stats = stream.decoder.stats
    yield "format", Finding(Level.OK, str(stream.decoder.format))
    counts = f"{stats.frames} whole, {stats.damaged} damaged, {stream.clock.counter.lost} lost"
    yield "frames", Finding(Level.OK, f"{counts}; {stats.points / stats.frames:.0f} points a frame")
    if stream.has_elevation and not stream.decoder.why_no_pose:
        yield "elevation", Finding(Level.OK, "measured, as pose needs")
    yield from (("sensor", finding) for finding in findings)
