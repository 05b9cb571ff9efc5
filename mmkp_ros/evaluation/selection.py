"""Which frames and joints of a dataset are scored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmkp_ros.core.arrays import Array
from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.joints import joint_layout
from mmkp_ros.core.settings import unknown_name
from mmkp_ros.datasets.labelled.recording import PARTS, Recording, labelled_joints
from mmkp_ros.perception.card import Card

EVERY_PART = "all"


@dataclass(frozen=True)
class Selection:
    part: str = EVERY_PART
    subject: str | None = None

    def frames(self, recording: Recording) -> Array:
        """For each frame, whether it is selected."""
        parts = range(len(PARTS)) if self.part == EVERY_PART else [PARTS.index(self.part)]
        return np.isin(recording.part, parts) & self.includes(recording.subject)

    def includes(self, subject: str) -> bool:
        """A name that ends in * stands for all that begin so."""
        wanted = "*" if self.subject is None else self.subject
        return subject.startswith(wanted[:-1]) if wanted.endswith("*") else subject == wanted

    def __str__(self) -> str:
        part = "every part" if self.part == EVERY_PART else f"the {self.part} part"
        return f"{part} of {self.subject}" if self.subject else part


def select(recordings: Sequence[Recording], part: str | None = None, subject: str | None = None) -> Selection:
    """Unless a part is named: the test part, but everything of one subject or of data that has no test part."""
    subjects = sorted({recording.subject for recording in recordings})
    if subject is not None and not any(map(Selection(subject=subject).includes, subjects)):
        raise MmkpError(unknown_name("subject", subject, subjects))
    if part is None:
        tested = subject is None and any(r.valid[r.frames_in("test")].any() for r in recordings)
        part = "test" if tested else EVERY_PART
    if part.lower() not in (*PARTS, EVERY_PART):
        raise MmkpError(unknown_name("part", part, [*PARTS, EVERY_PART]))
    return Selection(part.lower(), subject)


def joints_to_score(card: Card, recordings: Sequence[Recording], asked: str | None = None) -> tuple[str, ...]:
    labelled = labelled_joints(recordings)
    if shared := [name for name in card.joints if name in labelled]:
        return joint_layout(asked, shared)
    raise MmkpError(f"the data labels none of the joints of {card.name}, which are {', '.join(card.joints)}")


def cautions(card: Card, recordings: Sequence[Recording], selection: Selection) -> list[str]:
    """Why the scores may say little about new people: simulated data, or people whom the card says it has met."""
    scored = [recording for recording in recordings if selection.frames(recording).any()]
    found = ["simulated data: these are not the scores of a real radar"] * any(r.simulated for r in scored)
    subjects = card.training.get("subjects")
    met = [r for r in scored if isinstance(subjects, list) and r.subject in subjects and r.credit in ("", *card.credit)]
    who = ", ".join(sorted({recording.subject for recording in met}))
    whole = card.training.get("everything") or card.training.get("hold_out")
    if met and (whole or any(selection.frames(r)[r.frames_in("train")].any() for r in met)):
        found.append(f"{card.name} seems to have been trained on these frames of {who}, so this is no test of it")
    elif any(len(recording.frames_in("train")) for recording in met):
        found.append(f"{card.name} was trained on other frames of {who}; expect larger errors on other people")
    return found


labels_of = Recording.labels
