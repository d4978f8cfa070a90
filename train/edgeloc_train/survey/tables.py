"""Small operations on a table of readings, which is scans by access points and keeps a stored level of 0."""

import numpy as np
from scipy import sparse

from edgeloc.arrays import Floats, Ints, Mask
from edgeloc.scan import WEAKEST_DBM


def only(readings: sparse.csr_array, access_points: Mask) -> sparse.csr_array:
    """The same table without the other access points' readings."""
    return keep_readings(readings, access_points[readings.indices])


def keep_readings(readings: sparse.csr_array, kept: Mask) -> sparse.csr_array:
    starts = np.r_[0, np.cumsum(kept)][readings.indptr]
    return sparse.csr_array((readings.data[kept], readings.indices[kept], starts), readings.shape)


def with_values(readings: sparse.csr_array, values: Floats | float) -> sparse.csr_array:
    data = np.broadcast_to(values, readings.data.shape).astype(np.float32)
    return sparse.csr_array((data, readings.indices, readings.indptr), readings.shape)


def unit_rows(table: sparse.csr_array) -> sparse.csr_array:
    """Each row at unit length, unless it is all 0."""
    lengths = np.sqrt(np.bincount(scan_of(table), table.data**2, table.shape[0]))
    return with_values(table, table.data / np.repeat(np.where(lengths, lengths, 1), np.diff(table.indptr)))


def scan_of(readings: sparse.csr_array) -> Ints:
    """For each reading, its scan."""
    return np.repeat(np.arange(readings.shape[0]), np.diff(readings.indptr))


def add_readings(readings: sparse.csr_array, rows: Ints, columns: Ints, levels: Floats) -> sparse.csr_array:
    """The table with more readings, none of which it has. A sum of tables would lose a level of 0."""
    rows, columns = np.r_[scan_of(readings), rows], np.r_[readings.indices, columns]
    levels = np.r_[readings.data, np.rint(np.clip(levels, WEAKEST_DBM, 0))].astype(np.float32)
    return sparse.csr_array((levels, (rows, columns)), readings.shape)
