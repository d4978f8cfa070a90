"""Exports a large forest of shallow trees as plain tables, which the graph walks one level at a time.

onnxruntime's own operator is quicker, but takes about 200 bytes for each node. These tables take 16.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgeloc.arrays import Floats, Ints
from edgeloc_converters.graph import GraphBuilder

FEWEST_NODES = 20_000
MOST_LEVELS = 24
"""Each level costs seven operators."""
MOST_CLASSES_A_LEAF = 32
"""Every leaf's vote is padded to the length of the longest."""


def suits(trees: Sequence[Any]) -> bool:
    """Whether these ``tree_`` objects of a classifier are worth walking."""
    return (
        sum(tree.node_count for tree in trees) >= FEWEST_NODES
        and max(tree.max_depth for tree in trees) <= MOST_LEVELS
        and all(map(_is_depth_first, trees))
        and max(_most_classes(tree) for tree in trees) <= MOST_CLASSES_A_LEAF
    )


def sum_votes(builder: GraphBuilder, trees: Sequence[Any], thresholds: Floats, features: str) -> str:
    """For each scan and class, the sum of the trees' votes. ``thresholds`` has one for each node."""
    scans = builder.node("Shape", features, end=1)

    def by_scan(columns: int) -> str:
        return builder.node("Concat", scans, builder.constant([columns], np.int64), axis=0)

    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    nodes = builder.node("Expand", builder.constant([roots], np.int32), by_scan(1))
    leaves = _walk(builder, trees, thresholds, features, nodes)
    rows, classes, shares = _votes(trees)
    reached = builder.node("Gather", builder.constant(rows, np.int32), leaves)
    chosen, weights = (
        builder.node("Flatten", builder.node("Gather", table, reached))
        for table in (builder.constant(classes, np.int32), builder.constant(shares))
    )
    zeros = builder.node("ConstantOfShape", by_scan(trees[0].max_n_classes))
    return builder.node("ScatterElements", zeros, chosen, weights, axis=1, reduction="add")


def _walk(builder: GraphBuilder, trees: Sequence[Any], thresholds: Floats, features: str, nodes: str) -> str:
    """A node's left child is just after it. At a leaf, a scan goes right by no steps."""
    steps = np.concatenate([tree.children_right - np.arange(tree.node_count) for tree in trees])
    is_leaf = steps < 0
    columns = np.concatenate([tree.feature for tree in trees])
    column = builder.constant(np.where(is_leaf, 0, columns), np.int32)
    bound = builder.constant(np.where(is_leaf, -np.inf, thresholds))
    to_left, to_right = builder.constant(1, np.int32), builder.constant(np.maximum(steps, 0), np.int32)
    for _ in range(max(tree.max_depth for tree in trees)):
        values = builder.node("GatherElements", features, builder.node("Gather", column, nodes), axis=1)
        goes_left = builder.node("LessOrEqual", values, builder.node("Gather", bound, nodes))
        step = builder.node("Where", goes_left, to_left, builder.node("Gather", to_right, nodes))
        nodes = builder.node("Add", nodes, step)
    return nodes


def _votes(trees: Sequence[Any]) -> tuple[Ints, Ints, Floats]:
    """For each node a row number, and for each row the classes and the shares of a leaf's vote."""
    votes: dict[tuple[tuple[int, float], ...], int] = {(): 0}
    rows = []
    for tree in trees:
        for child, shares in zip(tree.children_left.tolist(), tree.value[:, 0], strict=True):
            vote = () if child >= 0 else tuple((k, shares[k]) for k in np.flatnonzero(shares > 0).tolist())
            rows.append(votes.setdefault(vote, len(votes)))
    width = max(map(len, votes))
    table = np.array([[*vote, *[(0, 0.0)] * (width - len(vote))] for vote in votes])
    return np.array(rows), table[..., 0].astype(np.int64), table[..., 1]


def _is_depth_first(tree: Any) -> bool:
    forks = np.flatnonzero(tree.children_left >= 0)
    return np.array_equal(tree.children_left[forks], forks + 1)


def _most_classes(tree: Any) -> int:
    return int(np.count_nonzero(tree.value[tree.children_left < 0, 0], axis=1).max())
