"""The whole of `mmkp eval`: a model, or predictions made elsewhere, on a dataset that is never all in memory."""

from collections.abc import Iterator
from itertools import chain, compress
from pathlib import Path

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.core.skeleton import Skeleton
from mmkp_ros.datasets.labelled.pose_files import PoseFile
from mmkp_ros.datasets.labelled.store import recordings_in_pieces
from mmkp_ros.evaluation.selection import Selection, cautions, joints_to_score, outline, select
from mmkp_ros.evaluation.trial import Trial, trial_pieces
from mmkp_ros.perception.model import Model


class Evaluation:
    """With `predictions`, the model only drives the pipeline whose tracks the baseline stands on."""

    def __init__(
        self,
        data: Path,
        model: Model,
        part: str | None = None,
        subject: str | None = None,
        joints: str | None = None,
        predictions: PoseFile | None = None,
    ) -> None:
        self._data, self._model, self._predictions = data, model, predictions
        self.outlines = list(map(outline, recordings_in_pieces(data)))
        self.selection = select(self.outlines, part, subject)
        self.frames = self.selection.length(self.outlines)
        self.card = None if predictions else model.card
        self.name = predictions.path.name if predictions else model.card.name
        self.title = f"{self.name} on {data.resolve().name}, {self.selection}"
        self.cautions = cautions(self.card, self.outlines, self.selection)
        self._names = joints_to_score(predictions.names if predictions else model.card.joints, self.outlines, joints)

    def __iter__(self) -> Iterator[Trial]:
        given = self._selected(self._predictions) if self._predictions else None
        data = recordings_in_pieces(self._data)
        return trial_pieces(self._model, data, self.outlines, self.selection, self._names, predictions=given)

    def _selected(self, predictions: PoseFile) -> Iterator[list[Skeleton]]:
        people, everything = (scene.people for scene in predictions), Selection().length(self.outlines)
        if predictions.frames == self.frames:
            return people
        if predictions.frames != everything:
            raise MmkpError(
                f"{predictions.path}: has {predictions.frames} frames; it needs one for each frame of {self._data} "
                f"in order ({everything}), or for each of {self.selection} ({self.frames})"
            )
        pieces = chain.from_iterable(recordings_in_pieces(self._data))
        return compress(people, chain.from_iterable(map(self.selection.frames, pieces)))
