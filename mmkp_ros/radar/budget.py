"""How many points a board can compute and send within one frame period.

The SDK 3 demo chirps, computes and sends in turn, and halts if the next frame begins before it has finished. The other
firmware sends alongside its chirps, or skips a frame. The timings are those that real boards report in their frames.
"""

import math
from dataclasses import dataclass

from mmkp_ros.radar.cfg import ChirpConfig
from mmkp_ros.radar.layouts import ARM_FREQUENCY, TLV

_UART_CLOCK = ARM_FREQUENCY / 16  # divided by a whole number, so 921600 baud is really 892857
_LOW_POWER_BITS = 12.2  # a byte, with the pauses between them
_FRAME_BYTES = 96  # header, TLV headers and padding
_TRACK_BYTES = 5 * 124  # five of TI's own tracks
# Seconds for each cell of the radar cube, and for each point and virtual antenna.
_XWR6843_COST = (0.12e-6, 2.6e-6)
_XWR1843_COST = (0.028e-6, 0.53e-6)


@dataclass(frozen=True)
class Budget:
    period: float  # seconds
    fixed: float  # seconds that a frame without points takes
    per_point: float  # seconds
    most_points: int  # that the firmware can find in a frame
    halts: bool  # on an overrun

    @property
    def points(self) -> int:
        """The most that fit in a frame period; negative if not even an empty frame does."""
        return min(math.floor((self.period - self.fixed) / self.per_point), self.most_points)

    @property
    def can_overrun(self) -> bool:
        return self.points < self.most_points

    @property
    def cure(self) -> str:
        milliseconds = math.ceil(1000 * (self.fixed + self.most_points * self.per_point))
        return f"raise the period in frameCfg to {milliseconds} ms or more"


def frame_budget(cfg: ChirpConfig) -> Budget:
    script, period = cfg.script, 1 / cfg.rate
    if script.low_power:
        byte = _LOW_POWER_BITS / script.data_baud
        points, profiles, _, maps, *_ = map(int, [*(script.all("guiMonitor", 1) or [[2]])[-1], 0, 0, 0])
        cells = profiles.bit_count() + maps.bit_count() * script.value("sigProcChainCfg", 0, 0)
        fixed_bytes = _FRAME_BYTES + 4 * cfg.range_bins * cells
        return Budget(period, fixed_bytes * byte, (20 if points == 1 else 10) * byte, 500, halts=False)
    byte = 10 * max(round(_UART_CLOCK / script.data_baud), 1) / _UART_CLOCK
    if script.people_tracking:
        return Budget(period, (_FRAME_BYTES + _TRACK_BYTES) * byte, 9 * byte, 750, halts=False)
    return _demo_budget(cfg, byte)


def _demo_budget(cfg: ChirpConfig, byte: float) -> Budget:
    sdk3, bins, antennas = cfg.script.sdk3_demo, cfg.range_bins, cfg.tx * cfg.rx
    monitors = [monitor[-6:] for monitor in cfg.script.all("guiMonitor", 1) if len(monitor) in (6, 7)]
    points, *flags = monitors[-1] if monitors else [1]
    # The range and noise profiles, the azimuth and Doppler heat maps, and the statistics.
    sizes = (2 * bins, 2 * bins, 4 * bins * antennas, 2 * bins * cfg.doppler_bins, 60)
    fixed_bytes = _FRAME_BYTES + sum(TLV.size + size for flag, size in zip(flags, sizes, strict=False) if flag)
    point_bytes = 12 if not sdk3 else 20 if points == 1 else 16
    cell, angle = _XWR1843_COST if sdk3 and cfg.start_frequency > 70e9 else _XWR6843_COST
    fixed = cfg.loops * cfg.tx * cfg.chirp_period + cell * bins * cfg.doppler_bins * antennas + fixed_bytes * byte
    return Budget(1 / cfg.rate, fixed, angle * antennas + point_bytes * byte, 500 if sdk3 else 100, halts=sdk3)
