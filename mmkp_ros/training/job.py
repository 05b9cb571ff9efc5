"""The whole of `mmkp train`."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from mmkp_ros.core.joints import joint_layout
from mmkp_ros.datasets.labelled.recording import Recording, labelled_joints
from mmkp_ros.perception.card import add_scores
from mmkp_ros.perception.model import Model
from mmkp_ros.training import BACKEND, fine_tuning
from mmkp_ros.training.fitting import Epoch, describe
from mmkp_ros.training.method import Method
from mmkp_ros.training.run import Split, check_output, checkpoint_path, prepare, train_model

UNLIMITED_EPOCHS = 1_000_000
EXPORT_SECONDS = 20  # of a CPU budget, kept back for the export and the comparison
LEAST_SECONDS = 5


@dataclass(frozen=True)
class Job:
    output: Path
    network: str | None = None
    base: Path | None = None
    preset: str | None = None
    joints: str | None = None
    epochs: int | None = None
    minutes: float | None = None  # of CPU, for this whole process
    learning_rate: float | None = None
    rehearse: int | None = None  # simulated frames
    split: Split = Split()  # noqa: RUF009
    seed: int = 0
    resume: bool = False
    overwrite: bool = False

    def run(
        self,
        recordings: list[Recording],
        say: Callable[[str], object],
        watch: Callable[[list[Recording]], Iterable[Recording]] = iter,
    ) -> None:
        check_output(self.output, self.resume, self.overwrite)
        method = Method.chosen(self.network, self.preset, self.base)
        epochs = self.epochs or (UNLIMITED_EPOCHS if self.minutes else None)
        recipe = method.scheduled(epochs=epochs, learning_rate=self.learning_rate).recipe
        start, labelled, learned = Model(self.base) if self.base else None, labelled_joints(recordings), recordings
        if start:
            names = fine_tuning.joints_to_tune(self.joints, start.card.joints, labelled)
            if not self.joints and (others := [name for name in joint_layout(None, labelled) if name not in names]):
                say(f"leaving out {', '.join(others)}, which {start.card.name} lacks; --joints can name them")
        else:
            names = joint_layout(self.joints, labelled)
        if rehearsed := fine_tuning.REHEARSAL_FRAMES * bool(start) if self.rehearse is None else self.rehearse:
            learned = fine_tuning.with_rehearsal(recordings, names, rehearsed, self.seed)

        def report(epoch: Epoch) -> None:
            planned = "" if epochs == UNLIMITED_EPOCHS else f"/{recipe.schedule.epochs}"
            say(f"epoch {epoch['epoch']:.0f}{planned}: {describe(epoch)}")

        sequences = prepare(watch(learned), names, recipe, self.seed)
        trainer = train_model(
            *(sequences, names, recipe, self.output),
            network=method.network,
            split=self.split,
            credit=[recording.credit for recording in recordings],
            seed=self.seed,
            start_from=self.base,
            resume=self.resume,
            overwrite=self.overwrite,
            on_epoch=report,
            seconds=max(60 * (self.minutes or math.inf) - time.process_time() - EXPORT_SECONDS, LEAST_SECONDS),
            preset=method.preset,
            rehearsed=rehearsed,
            minutes=self.minutes,
        )
        if BACKEND == "jax":
            say(f"{checkpoint_path(self.output)}: trained; to export it, add --resume and leave out KERAS_BACKEND")
            return
        if trainer.best is not trainer.history[-1]:
            say(f"exported epoch {trainer.best['epoch']:.0f}, which did best on the validation part")
        if start:
            self._compare(start, recordings, say)

    def _compare(self, start: Model, recordings: list[Recording], say: Callable[[str], object]) -> None:
        comparisons = fine_tuning.compare(start, Model(self.output), recordings, self.split.unlearned(recordings))
        add_scores(self.output, fine_tuning=[asdict(comparison) for comparison in comparisons])
        for each in comparisons:
            say(f"MPJPE on {each.frames}: {each.before:.1f} cm before, {each.after:.1f} cm after")
        if worse := [each.frames for each in comparisons if each.worse]:
            say(f"warning: {self.output} is WORSE than {start.card.name} on {' and on '.join(worse)}")
