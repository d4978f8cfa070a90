"""How models answer the scans that they have not seen. Calibration and the card are made from this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeloc.locator import Locator
from edgeloc.model.estimate import Estimate
from edgeloc.site import Space
from edgeloc_train.methods.base import Novelty, Stress, Trial


@dataclass(frozen=True, eq=False)
class Answer:
    """The estimate for one held-out scan, beside the truth."""

    estimate: Estimate
    space: Space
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
        answered = self.estimate.space
        checks = [
            label == getattr(answered, name) for name, label in vars(self.space).items() if label is not None
        ]
        return all(checks) if checks else None


def answer(trials: Sequence[Trial]) -> list[Answer]:
    """Scans of a visit that the model has seen are too easy, and are left out."""
    answers = []
    for trial in trials:
        rows = np.flatnonzero(trial.novelty != Novelty.SAME_VISIT)
        scans = trial.held_out.take(rows)
        analyses = Locator(trial.model).analyse_each(list(scans.scans()))
        for row, analysis, space, (x, y) in zip(
            rows, analyses, scans.spaces(), scans.position.tolist(), strict=True
        ):
            # Thousands of beliefs would fill the memory.
            analysis.estimate.find_belief = analysis.estimate.shares = None
            point = None if math.isnan(x) else (x, y)
            stress, novelty = Stress(trial.stress[row]), Novelty(trial.novelty[row])
            answers.append(Answer(analysis.estimate, space, point, stress, novelty, int(trial.visit[row])))
    return answers


def count_points(answers: Sequence[Answer]) -> int:
    """How many different unseen points have an error."""
    return len({(a.space, a.point) for a in answers if a.novelty == Novelty.UNSEEN and a.error is not None})
