"""Exports trees and forests with only the weights that are not zero.

skl2onnx writes every class at every leaf, although a leaf of a full-grown tree holds only one class.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edgeloc.arrays import Floats, Ints
from edgeloc_converters.graph import GraphBuilder
from edgeloc_converters.learners import walks
from edgeloc_converters.learners.transforms import cast


@dataclass(frozen=True, eq=False)
class Tree:
    """A scan goes left at a node where its feature is at most the threshold."""

    left: Ints
    """For each node, its child; -1 at a leaf."""
    right: Ints
    feature: Ints
    threshold: Floats
    leaf: Ints
    """For each weight, the node that adds it to ``target``."""
    target: Ints
    weight: Floats


def sum_trees(builder: GraphBuilder, trees: Sequence[Tree], targets: int, features: str) -> str:
    """For each scan and target, the sum of the weights at the leaves that the scan reaches."""

    def joined(field: str) -> Any:
        return np.concatenate([getattr(tree, field) for tree in trees])

    numbers = np.arange(len(trees))
    leaves = joined("left") < 0
    return builder.node(
        "TreeEnsembleRegressor",
        features,
        domain="ai.onnx.ml",
        n_targets=targets,
        nodes_treeids=np.repeat(numbers, [len(tree.left) for tree in trees]).tolist(),
        nodes_nodeids=np.concatenate([np.arange(len(tree.left)) for tree in trees]).tolist(),
        nodes_modes=[b"LEAF" if leaf else b"BRANCH_LEQ" for leaf in leaves.tolist()],
        nodes_featureids=np.where(leaves, 0, joined("feature")).tolist(),
        nodes_values=np.where(leaves, 0, _round_down(joined("threshold"))).tolist(),
        nodes_truenodeids=np.where(leaves, 0, joined("left")).tolist(),
        nodes_falsenodeids=np.where(leaves, 0, joined("right")).tolist(),
        target_treeids=np.repeat(numbers, [len(tree.leaf) for tree in trees]).tolist(),
        target_nodeids=joined("leaf").tolist(),
        target_ids=joined("target").tolist(),
        target_weights=joined("weight").astype(float).tolist(),
    )


def convert_tree_classifier(builder: GraphBuilder, estimator: Any, features: str) -> str:
    fitted = _fitted_trees(estimator)
    if walks.suits(fitted):
        thresholds = _round_down(np.concatenate([tree.threshold for tree in fitted]))
        votes = walks.sum_votes(builder, fitted, thresholds, features)
    else:
        votes = sum_trees(builder, list(map(_voting_tree, fitted)), len(estimator.classes_), features)
    # Divide after summing, since whole votes add up exactly in float32 and fractions do not.
    return builder.node("Div", votes, builder.constant(len(fitted)))


def _voting_tree(fitted: Any) -> Tree:
    leaves = np.flatnonzero(fitted.children_left < 0)
    shares = fitted.value[leaves, 0]
    rows, classes = np.nonzero(shares)
    return _tree(fitted, leaves[rows], classes, shares[rows, classes])


def convert_each_tree(builder: GraphBuilder, estimator: Any, features: str) -> str:
    """Scans by trees by axes: the answer of each tree of a regressor, in float64.

    Most leaves hold one surveyed point, so a leaf stores only a row number in a table of the answers.
    """
    fitted = _fitted_trees(estimator)
    leaves = [np.flatnonzero(tree.children_left < 0) for tree in fitted]
    answers = np.concatenate([tree.value[nodes, :, 0] for tree, nodes in zip(fitted, leaves, strict=True)])
    table, rows = np.unique(answers.round(5), axis=0, return_inverse=True)
    rows_by_tree = np.split(rows.ravel().astype(float), np.cumsum([len(nodes) for nodes in leaves]))
    trees = [
        _tree(tree, nodes, np.full(len(nodes), number), rows_by_tree[number])
        for number, (tree, nodes) in enumerate(zip(fitted, leaves, strict=True))
    ]
    reached = cast(builder, sum_trees(builder, trees, len(trees), features), np.int64)
    return builder.node("Gather", builder.constant(table, np.float64), reached)


def convert_tree_regressor(builder: GraphBuilder, estimator: Any, features: str) -> str:
    return mean_of_trees(builder, convert_each_tree(builder, estimator, features))


def mean_of_trees(builder: GraphBuilder, by_tree: str) -> str:
    return builder.node("ReduceMean", by_tree, builder.constant([1], np.int64), keepdims=0)


def _fitted_trees(estimator: Any) -> list[Any]:
    return [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]


def _tree(fitted: Any, leaf: Ints, target: Ints, weight: Floats) -> Tree:
    return Tree(
        fitted.children_left, fitted.children_right, fitted.feature, fitted.threshold, leaf, target, weight
    )


def _round_down(thresholds: Floats) -> Floats:
    """The float32 thresholds that split float32 features as the float64 ones do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
