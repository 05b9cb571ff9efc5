"""Which frames and joints of a dataset are scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import joint_layout
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.datasets.labelled.recording import PARTS, Recording
from mmkp_ros.perception.card import Card

EVERY_PART = "all"


@dataclass(frozen=True)
class Outline:
    """What scoring must know of a recording before it is played. Each array has a row for each part."""

    name: str
    subject: str
    credit: str
    simulated: bool
    joint_names: tuple[str, ...]
    frames: Array
    counts: Array  # (parts, J) of labels
    sums: Array  # (parts, J, 3) of their positions

    def totals(self, names: Sequence[str], parts: Array) -> Array:
        """(J, 4): each joint's summed position in these parts, and its count."""
        table = np.dstack([self.sums, self.counts])[parts].sum(axis=0)
        known = dict(zip(self.joint_names, table, strict=True))
        return np.array([known.get(name, np.zeros(4)) for name in names])


def outline(pieces: Iterable[Recording]) -> Outline:
    whole = None
    for piece in pieces:
        parts = (piece.part == np.arange(len(PARTS))[:, None]).astype(float)
        sums = np.tensordot(parts, piece.joints * piece.valid[..., None], 1)
        labels = (piece.name, piece.subject, piece.credit, piece.simulated, piece.joint_names)
        new = Outline(*labels, parts.sum(axis=1).astype(int), parts @ piece.valid, sums)
        if whole:
            new = replace(
                new, frames=whole.frames + new.frames, counts=whole.counts + new.counts, sums=whole.sums + sums
            )
        whole = new
    assert whole
    return whole


@dataclass(frozen=True)
class Selection:
    part: str = EVERY_PART
    subject: str | None = None

    def parts(self, recording: Outline | Recording) -> Array:
        """For each part, whether it is selected."""
        return np.array([self.part in (EVERY_PART, part) for part in PARTS]) & self.includes(recording.subject)

    def frames(self, recording: Recording) -> Array:
        """For each frame, whether it is selected."""
        return self.parts(recording)[recording.part]

    def length(self, recordings: Iterable[Outline]) -> int:
        return sum(int(recording.frames[self.parts(recording)].sum()) for recording in recordings)

    def includes(self, subject: str) -> bool:
        """A name that ends in * stands for all that begin so."""
        wanted = "*" if self.subject is None else self.subject
        return subject.startswith(wanted[:-1]) if wanted.endswith("*") else subject == wanted

    def __str__(self) -> str:
        part = "every part" if self.part == EVERY_PART else f"the {self.part} part"
        return f"{part} of {self.subject}" if self.subject else part


def select(recordings: Sequence[Outline], part: str | None = None, subject: str | None = None) -> Selection:
    """Unless a part is named: the test part, but everything of one subject or of data that has no test part."""
    subjects = sorted({recording.subject for recording in recordings})
    if subject is not None and not any(map(Selection(subject=subject).includes, subjects)):
        raise MmkpError(unknown_name("subject", subject, subjects))
    if part is None:
        tested = subject is None and any(recording.counts[PARTS.index("test")].any() for recording in recordings)
        part = "test" if tested else EVERY_PART
    if part.lower() not in (*PARTS, EVERY_PART):
        raise MmkpError(unknown_name("part", part, [*PARTS, EVERY_PART]))
    return Selection(part.lower(), subject)


def joints_to_score(given: Sequence[str], recordings: Sequence[Outline], asked: str | None = None) -> tuple[str, ...]:
    """Of those that the model gives and the data labels."""
    labelled = {name for r in recordings for name, n in zip(r.joint_names, r.counts.sum(axis=0), strict=True) if n}
    if shared := [name for name in given if name in labelled]:
        return joint_layout(asked, shared)
    raise MmkpError(f"the data labels none of the joints to be scored, which are {', '.join(given)}")


def cautions(card: Card | None, recordings: Sequence[Outline], selection: Selection) -> list[str]:
    """Why the scores may say little about new people: simulated data, or people whom the card says it has met."""
    scored = [recording for recording in recordings if selection.length([recording])]
    found = ["simulated data: these are not the scores of a real radar"] * any(r.simulated for r in scored)
    if not card or not isinstance(subjects := card.training.get("subjects"), list):
        return found
    met = [r for r in scored if r.subject in subjects and r.credit in ("", *card.credit)]
    who = ", ".join(sorted({recording.subject for recording in met}))
    whole = card.training.get("everything") or card.training.get("hold_out")
    trained = [recording for recording in met if recording.frames[PARTS.index("train")]]
    if met and (whole or (trained and selection.part in ("train", EVERY_PART))):
        found.append(f"{card.name} seems to have been trained on these frames of {who}, so this is no test of it")
    elif trained:
        found.append(f"{card.name} was trained on other frames of {who}; expect larger errors on other people")
    return found
