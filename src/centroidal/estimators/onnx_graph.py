"""The rule of the nearest centre as an ONNX graph.

It expands |x - c|^2 into a matrix product, in float64 and about a point amid the centres, so that rows far from the
origin keep their digits.
"""

import json
from typing import Any

import numpy as np

from centroidal import __version__
from centroidal.engine.lloyd.scoring import locate
from centroidal.engine.options import geometry
from centroidal.errors import InputError
from centroidal.rows.checks import as_matrix, check_values
from centroidal.rows.sphere import unit_centers

try:
    from onnx import ModelProto, TensorProto, helper, numpy_helper
except ModuleNotFoundError as error:
    raise InputError("Exporting to ONNX needs the package onnx. Run: pip install 'centroidal[onnx]'") from error

OPSET, _IR_VERSION = 17, 8  # not the newest, which runtimes are slow to take up
MAX_CENTER_BYTES = 2**31 - 2**24  # a file holds 2 GiB
_CUTOFF_ROUNDING = 1e-10  # The farthest row that a trimmed fit kept must stay in, whatever the order of the sum.


class _Graph:
    """`graph("Add", a, b)` adds a node and returns its output's name. An input is a name, or a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        output = output or f"{operator}_{len(self.nodes)}"
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any, name: str | None = None) -> str:
        name = name or f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def nearest_center_model(
    centers: np.ndarray, metric: str, missing: str, cutoff: float | None, columns: list[str] | None
) -> ModelProto:
    """From `X` to `labels` and `distances`. A row beyond the squared distance `cutoff`, or not finite, gets -1."""
    (spherical, ignores_missing), centers = geometry(metric, missing), as_matrix(centers, "cluster_centers_")
    if centers.nbytes > MAX_CENTER_BYTES:
        raise InputError(f"The centres take {centers.nbytes:,} bytes, and an ONNX file holds 2 GiB. Use fewer.")
    check_values(centers, "cluster_centers_")
    if spherical:
        centers = unit_centers(centers, "the centres")
    add, (k, d), float_type = _Graph(), centers.shape, helper.np_dtype_to_tensor_dtype(centers.dtype)
    origin = add.constant(locate(centers)[0].astype(np.float64), "origin")
    points = add("Sub", add("Cast", add.constant(centers, "centers"), to=TensorProto.DOUBLE), origin)

    rows = add("Cast", "X", to=TensorProto.DOUBLE)
    if spherical:
        lengths = add("Sqrt", add("ReduceSumSquare", rows, axes=[1]))
        is_blank = add("Equal", lengths, 0.0)
        rows = add("Div", rows, add("Where", is_blank, 1.0, lengths))
    rows, by_column = add("Sub", rows, origin), add("Transpose", points)
    if ignores_missing:
        is_observed = add("Equal", rows, rows)
        rows = add("Where", is_observed, rows, 0.0)
        norms = add("MatMul", add("Cast", is_observed, to=TensorProto.DOUBLE), add("Mul", by_column, by_column))
    else:
        norms = add("ReduceSumSquare", points, axes=[1], keepdims=0)
    row_norms = add("ReduceSumSquare", rows, axes=[1])
    scores = add("Add", add("MatMul", add("Mul", rows, -2.0), by_column), norms)
    squares = add("Add", scores, row_norms)
    if spherical:
        scores, squares = add("Where", is_blank, 0.0, scores), add("Where", is_blank, 2.0, squares)

    squares = add("Where", add("Less", squares, 0.0), 0.0, squares)
    add("Cast", add("Mul", squares, 0.5) if spherical else add("Sqrt", squares), to=float_type, output="distances")
    nearest = add("ArgMin", scores, axis=1, keepdims=0)
    if cutoff is None:
        is_kept = add("Less", add("Squeeze", row_norms, np.array([1], np.int64)), np.inf)
    else:
        costs = add("ReduceSumSquare", add("Sub", rows, add("Gather", points, nearest)), axes=[1], keepdims=0)
        is_kept = add("LessOrEqual", costs, float(cutoff) * (1 + _CUTOFF_ROUNDING))
    add("Where", is_kept, nearest, np.int64(-1), output="labels")

    describe = helper.make_tensor_value_info
    outputs = [describe("labels", TensorProto.INT64, ["rows"]), describe("distances", float_type, ["rows", k])]
    model = helper.make_model(
        helper.make_graph(
            add.nodes, "nearest_center", [describe("X", float_type, ["rows", d])], outputs, add.constants
        ),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="centroidal",
        producer_version=__version__,
    )
    helper.set_model_props(model, {"metric": metric, "missing": missing, "feature_names": json.dumps(columns)})
    return model
