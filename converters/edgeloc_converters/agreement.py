"""The check that a graph gives its estimator's answers."""

import numpy as np
from numpy.typing import ArrayLike

from edgeloc.errors import EdgelocError


class ExportError(EdgelocError):
    """A graph does not do what its estimator does."""


def require_agreement(
    name: str, expected: ArrayLike, actual: ArrayLike, tolerance: float, share: float = 1.0
) -> None:
    """Raise unless ``share`` of the scans (the rows) agree within ``tolerance`` in every value."""
    wanted, got = np.asarray(expected, np.float64), np.asarray(actual, np.float64)
    if wanted.shape != got.shape or not wanted.size:
        raise ExportError(f"export of {name} failed: the graph gives {got.shape} values for {wanted.shape}")
    agrees = (np.abs(wanted - got) <= tolerance).reshape(len(wanted), -1).all(axis=1)
    if agrees.mean() < share:
        raise ExportError(
            f"export of {name} failed: the graph differs from the original on {np.sum(~agrees)} of "
            f"{len(wanted)} scans. No model was written; report this with your library versions"
        )
