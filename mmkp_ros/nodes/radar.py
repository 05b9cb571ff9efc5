"""A TI radar, or a capture of one, as PointCloud2."""

import threading
import time
from pathlib import Path

from pydantic import Field
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from mmkp_ros.core.cloud import Cloud
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.files import free_name
from mmkp_ros.nodes.support.base import FAULT_TOPIC, LATCHED, RELIABLE, MmkpNode
from mmkp_ros.nodes.support.health import ERROR, OK, WARN, Health
from mmkp_ros.nodes.support.messages import cloud_message, header
from mmkp_ros.nodes.support.parameters import RigParameters
from mmkp_ros.radar.capture import CaptureWriter, capture_rate, replay
from mmkp_ros.radar.clock import MAX_RATE, MIN_RATE, TICK
from mmkp_ros.radar.driver import Driver
from mmkp_ros.radar.setup import Setup
from mmkp_ros.radar.stream import Finding, Level, Stream

_LEVELS = {Level.OK: OK, Level.WARN: WARN, Level.ERROR: ERROR}
_SUBSCRIBER_WAIT = 5.0


class RadarParameters(RigParameters):
    radar: str | None = Field(None, description="Which radar of the rig file this is; by default the first.")
    port: str | None = Field(None, description="Data port; by default the rig file's, else the one TI board attached.")
    cli_port: str | None = Field(None, description="Command port, where it cannot be found from the data port.")
    cfg: Path | None = Field(None, description="Chirp file, or a shipped name. Without it the node only listens.")
    rate: float | None = Field(
        None, ge=MIN_RATE, le=MAX_RATE, description="Frames a second; by default the .cfg's, else measured."
    )
    replay: Path | None = Field(None, description="A capture of raw bytes to play in place of a board.")
    loop: bool = Field(False, description="Play the capture again and again.")
    save: Path | None = Field(None, description="A new file to save the raw bytes in.")


class RadarNode(MmkpNode):
    Parameters = RadarParameters

    def setup(self) -> None:
        given = self.settings
        self.finished = threading.Event()  # set when a replay has ended
        self._setup = Setup.of(given.load_rig(), given.radar, given.port, given.cli_port, given.cfg)
        self._frame_id = self._setup.frame_id or self.frame(self._setup.name)
        self._points = self.create_publisher(PointCloud2, f"{self._setup.name}/points", RELIABLE)
        self._fault_publisher = self.create_publisher(String, FAULT_TOPIC.format(radar=self._setup.name), LATCHED)
        self._why_no_pose: str | None = None
        self._last_stamp = 0.0
        self._announced = 0  # connections
        self._driver: Driver | None = None
        self._capture: CaptureWriter | None = None
        self._cancelled, self._spinning = threading.Event(), threading.Event()
        if given.replay:
            self._prepare_replay()
        else:
            self._prepare_driver()
        self._publish_fault()
        # The other nodes of this process exist once it spins, so the first frames reach them.
        self._first_spin = self.every(0.01, self._on_first_spin)
        self._thread = threading.Thread(target=self._work, name="radar", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._cancelled.set()
        self._thread.join()
        if self._capture:
            self.guarded(self._capture.close)()

    def diagnose(self, health: Health) -> None:
        stream, stats = self._stream, self._stream.decoder.stats
        if self._driver:
            findings = self._driver.findings()
        else:
            findings = [Finding(Level.OK, "the replay has ended")] if self.finished.is_set() else stream.findings()
        if self._capture and self._capture.fault:
            findings.append(Finding(Level.ERROR, self._capture.fault))
        findings = [*findings, *self._setup.findings, Finding(Level.OK, "streaming")]
        gravest = max(findings, key=lambda finding: finding.level)
        health.summary(_LEVELS[gravest.level], gravest.text)
        health.values = {
            "rate (Hz)": stream.measured_rate,
            "silence (s)": stream.silence,
            "points a frame": stream.points_a_frame,
            "frames": stats.frames,
            "lost frames": stream.clock.counter.lost,
            "damaged frames": stats.damaged,
            "resyncs": stats.resyncs,
            "format": stream.decoder.format or "",
        }
        if self._driver:
            health.values |= {"port": self._driver.port or "", "firmware": self._driver.firmware}
            health.values["reconnections"] = max(self._driver.connections - 1, 0)

    def _prepare_replay(self) -> None:
        given, cfg = self.settings, self._setup.cfg
        if given.save:
            raise MmkpError(f"{given.save}: a replay is not saved again; give either save or replay")
        rate = capture_rate(given.replay, cfg, given.rate, self.get_logger().warning, cfg_wins=bool(given.cfg))
        self._stream = Stream(cfg, rate, self.now)

    def _prepare_driver(self) -> None:
        setup = self._setup
        self._stream = Stream(setup.cfg, self.settings.rate, self.now)
        self._capture = CaptureWriter(free_name(self.settings.save), self._stream) if self.settings.save else None
        save = self._capture.write if self._capture else None
        self._driver = Driver(self._stream, setup.port, setup.cli_port, self.guarded(self._publish), save)
        self._cancelled = self._driver.cancelled

    def _on_first_spin(self) -> None:
        self._first_spin.cancel()
        self._spinning.set()

    def _work(self) -> None:
        if self._driver:
            while not self._cancelled.is_set():
                self.guarded(self._driver.run)(self._spinning)
                self._cancelled.wait(1.0)
        else:
            self.guarded(self._replay)()
            self.finished.set()

    def _replay(self) -> None:
        deadline = time.monotonic() + _SUBSCRIBER_WAIT
        while not (self._spinning.is_set() and (self._points.get_subscription_count() or time.monotonic() > deadline)):
            if self._cancelled.wait(0.05):
                return
        replay(self.settings.replay, self._stream, self._publish, self._cancelled, self.settings.loop)

    def _publish_fault(self) -> None:
        cfg = self._setup.cfg
        cause = (cfg.why_no_pose if cfg else None) or self._stream.decoder.why_no_pose or ""
        if cause != self._why_no_pose:
            self._why_no_pose = cause
            self._fault_publisher.publish(String(data=cause))

    def _publish(self, cloud: Cloud) -> None:
        if not self._cancelled.is_set():
            self.keep_pace(self._stream.clock.period)
        self._publish_fault()
        if (driver := self._driver) and driver.connections > self._announced:
            self._announced = driver.connections
            facts = (driver.firmware, f"{self._stream.rate:.3g} Hz" if self._stream.rate else "")
            self.get_logger().info("; ".join(filter(None, (f"frames come from {driver.port}", *facts))))
        stamp = cloud.t
        if self.get_parameter("use_sim_time").value:
            # Simulated time may pause or race, so the radar's own period says nothing about it.
            stamp = self.now()
            if 0 <= self._last_stamp - stamp < 1:
                stamp = self._last_stamp + TICK
            self._last_stamp = stamp
        self._points.publish(cloud_message(header(stamp, self._frame_id), cloud.points))
