"""How models answer the scans that they have not seen. Calibration and the card are made from this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from edgeloc.locator import Locator
from edgeloc.model.estimate import Estimate
from edgeloc.site import Zone
from edgeloc_train.methods.base import Novelty, Stress, Trial


@dataclass(frozen=True, eq=False)
class Answer:
    """The estimate for one held-out scan, beside the truth."""

    estimate: Estimate
    zone: Zone
    point: tuple[float, float] | None
    stress: Stress = Stress.NONE
    novelty: Novelty = Novelty.UNSEEN
    visit: int = 0
    """Scans of one stay at one place have the same number."""

    @property
    def error(self) -> float | None:
        return self.point and self.estimate.position and math.dist(self.point, self.estimate.position)

    @property
    def right(self) -> bool | None:
        """Whether every label that the scan has was answered. None where it has none."""
        answered = self.estimate.zone
        checks = [
            label == getattr(answered, name) for name, label in vars(self.zone).items() if label is not None
        ]
        return all(checks) if checks else None


def answer(trials: Sequence[Trial]) -> list[Answer]:
    """Scans of a visit that the model has seen are too easy, and are left out."""
    answers = []
    for trial in trials:
        locator, scans = Locator(trial.model), trial.held_out
        for row, (scan, zone) in enumerate(zip(scans.scans(), scans.zones(), strict=True)):
            if trial.novelty[row] != Novelty.SAME_VISIT:
                estimate = locator.analyse(scan).estimate
                estimate.find_belief = None  # thousands of beliefs would fill the memory
                x, y = scans.position[row].tolist()
                point = None if math.isnan(x) else (x, y)
                stress, novelty = Stress(trial.stress[row]), Novelty(trial.novelty[row])
                answers.append(Answer(estimate, zone, point, stress, novelty, int(trial.visit[row])))
    return answers


def count_points(answers: Sequence[Answer]) -> int:
    """How many different unseen points have an error."""
    return len({(a.zone, a.point) for a in answers if a.novelty == Novelty.UNSEEN and a.error is not None})
