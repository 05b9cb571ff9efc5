"""What a dataset holds, and what is wrong with it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from mmkp_ros.datasets.labelled.agreement import Agreement
from mmkp_ros.datasets.labelled.motion import CATEGORIES, motion_categories
from mmkp_ros.datasets.labelled.recording import PARTS, Recording


@dataclass
class Subject:
    recordings: int = 0
    frames: int = 0
    seconds: float = 0.0
    points: int = 0
    labelled: Counter[int] = field(default_factory=Counter)  # frames, by part
    agreement: Agreement = field(default_factory=Agreement)


class Summary:
    def __init__(self, recordings: Iterable[Iterable[Recording]]) -> None:
        self.subjects: dict[str, Subject] = defaultdict(Subject)
        self.joints: Counter[str] = Counter()  # frames in which each is valid
        self.motion = np.zeros(len(CATEGORIES), int)
        self.origins: dict[str, None] = {}
        for pieces in recordings:
            for number, piece in enumerate(pieces):
                self.subjects[piece.subject].recordings += number == 0
                self._add(piece)

    def _add(self, piece: Recording) -> None:
        subject, labelled = self.subjects[piece.subject], piece.valid.sum(axis=1) > 0
        subject.frames += len(piece)
        subject.seconds += float(np.ptp(piece.t)) if len(piece) else 0.0
        subject.points += len(piece.points)
        subject.labelled.update(piece.part[labelled].tolist())
        self.joints.update(dict(zip(piece.joint_names, piece.valid.sum(axis=0).tolist(), strict=True)))
        self.motion += np.bincount(motion_categories(piece.t, piece.points, piece.offsets), minlength=len(CATEGORIES))
        self.origins.update(dict.fromkeys(filter(None, (piece.credit, "simulation" * piece.simulated))))
        subject.agreement.add(piece)

    @property
    def labelled(self) -> Counter[int]:
        return sum((subject.labelled for subject in self.subjects.values()), Counter())

    @property
    def shares(self) -> list[float]:
        return [100 * self.labelled[part] / max(self.labelled.total(), 1) for part in range(len(PARTS))]

    @property
    def by_subject(self) -> bool:
        """Whether no subject is both tested and in another part."""
        tested = PARTS.index("test")
        return all(len(subject.labelled) <= 1 or tested not in subject.labelled for subject in self.subjects.values())

    def warnings(self) -> list[str]:
        found, count = [], len(self.subjects)
        if not self.by_subject and count < len(PARTS):
            found.append(
                f"too few subjects ({count}) to keep one for the test, which takes {len(PARTS)}: the split is by time, "
                "and its scores flatter a model that will meet other people"
            )
        elif not self.by_subject:
            found.append("the split is by time, so its scores flatter; mmkp dataset merge makes one by subject")
        if never := [name for name, frames in self.joints.items() if not frames]:
            found.append(f"never labelled, so no model will learn them: {', '.join(never)}")
        for name, subject in self.subjects.items():
            if fault := subject.agreement.fault:
                found.append(f"{name}: {fault}; see them with mmkp dataset preview")
        return found
