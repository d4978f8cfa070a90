"""How alike scans are, as the cosine of their levels."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from edgeloc.arrays import Floats, Ints
from edgeloc_converters.tables import strength
from edgeloc_train.survey.tables import unit_rows

_CELLS = 4_000_000


def directions(readings: sparse.csr_array, power: float = 1.5) -> sparse.csr_array:
    """A power of each strength, at unit length over a scan, so that a device's gain matters little."""
    values = (strength(readings.data) ** power).astype(np.float32)
    columns, starts = readings.indices.astype(np.int32), readings.indptr.astype(np.int32)
    return unit_rows(sparse.csr_array((values, columns, starts), readings.shape))


def cosines(queries: sparse.csr_array, others: sparse.csr_array) -> Iterator[tuple[Ints, Floats]]:
    """Some rows of ``queries`` at a time, and their cosine with each of ``others``, in bounded memory."""
    columns = unit_rows(others).T.tocsr()
    size = max(_CELLS // others.shape[0], 1)
    for start in range(0, queries.shape[0], size):
        rows = np.arange(start, min(start + size, queries.shape[0]))
        yield rows, (queries[rows] @ columns).toarray()
