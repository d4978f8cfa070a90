"""Names for the array types that cross module borders. ``numpy.typing`` would slow the start."""

from typing import Any, TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.floating[Any]]]
Ints: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.integer[Any]]]
Mask: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]
Labels: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.object_]]
"""One label for each scan, or None where a scan lacks it."""
