"""Networks side by side: on the data's own split, and on people whom they have not seen."""

from mmkp_ros.core.errors import MmkpError
from mmkp_ros.evaluation.metrics import Scores, score
from mmkp_ros.evaluation.tables import Table, behaviour_table, error_table
from mmkp_ros.evaluation.trial import Trial
from mmkp_ros.training.experiments.study import Entrant, Study


def compare_networks(
    study: Study, networks: list[str], by_time: bool = True, by_subject: bool = True
) -> tuple[dict[str, dict[str, Scores]], list[Table]]:
    entrants = [Entrant.named(network) for network in networks]
    subjects = sorted({recording.subject for recording in study.recordings if recording.valid.any()})
    if by_subject and len(subjects) < 2:
        raise MmkpError("leaving a subject out takes at least two subjects; pass --only time")
    timed, unseen = {}, {}
    for entrant in entrants:
        if by_time:
            timed[entrant.name] = score(study.trial(entrant))
        if by_subject:
            unseen[entrant.name] = score(Trial.joined([study.trial(entrant, subject) for subject in subjects]))
    tables = _tables("Time split", timed) if timed else []
    if unseen:
        rows = [(name, *(errors.mae for errors in scores.by_subject.values())) for name, scores in unseen.items()]
        tables += [*_tables("Each subject left out", unseen), Table("MAE in cm by subject", ("", *subjects), rows)]
    return {"time": timed, "subjects": unseen}, tables


def _tables(title: str, scores: dict[str, Scores]) -> list[Table]:
    any_one = next(iter(scores.values()))
    errors = {name: result.errors for name, result in scores.items()} | any_one.baselines
    return [error_table(f"{title}: error in cm over {any_one.frames} frames", "", errors), behaviour_table(scores)]
