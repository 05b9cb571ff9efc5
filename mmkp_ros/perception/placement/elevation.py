"""Refusing radars that measure no elevation."""

from mmkp_ros.core.cloud import Cloud, Z
from mmkp_ros.core.errors import MmkpError

FLAT = 1e-4
# A radar with elevation puts a point at z = 0 now and then, but never this many in a row.
CERTAIN_POINTS = 24
CERTAIN_FRAMES = 3


class ElevationCheck:
    """Watches one radar's clouds in its own frame."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._flat_points = self._flat_frames = 0
        self._proven = False

    def passes(self, cloud: Cloud) -> bool:
        """Whether the cloud may be used. Raises, for empty clouds too, while it is certain that the radar is flat."""
        if any(abs(z) > FLAT for z in cloud.points[:, Z].tolist()):
            self._flat_points = self._flat_frames = 0
            self._proven = True
            return True
        # Some recorders write one point at the origin for a frame that has none.
        flat = sum(map(any, cloud.points[:, :Z].tolist()))
        self._flat_points += flat
        self._flat_frames += bool(flat)
        # Coarse elevation bins can hold a level target for a while, so a proven radar gets more patience.
        patience = 30 if self._proven else 1
        if self._flat_points >= CERTAIN_POINTS * patience and self._flat_frames >= CERTAIN_FRAMES * patience:
            raise self._refusal()
        return self._proven

    def finish(self) -> None:
        """At the end of a recording: raise if it had points and every one was flat."""
        if self._flat_points and not self._proven:
            raise self._refusal()

    def _refusal(self) -> MmkpError:
        return MmkpError(
            f"{self._name}: every point has z = 0, so the data has no elevation, and pose needs it. Enable all three "
            "transmitters (channelCfg with a TX mask of 7, and a chirpCfg for each) in firmware that reports 3D "
            "points. An xWRL6432 needs both transmitters, and an elevation FFT of 2 or more in sigProcChainCfg. "
            "An xWR1642 cannot measure elevation at all"
        )
