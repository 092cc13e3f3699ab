"""The passes over a table's rows. Each is plain PyTorch, and is recorded whole."""

from typing import Any, NamedTuple

from torch import Tensor

from harness.objective.chunks import Rows, in_chunks
from harness.objective.error_terms import ErrorTerm
from harness.objective.network import Derivatives
from harness.objective.penalty import Penalty
from harness.objective.protocol import UpdateRule, widest_float


class TableLoss(NamedTuple):
    """`scale` times the error term summed over the rows, plus the penalty."""

    network: Derivatives
    parameters: Tensor
    gradient: Tensor
    rows: Rows
    chunk_rows: int
    term: ErrorTerm
    scale: float
    penalty: Penalty


def loss_value(loss: TableLoss) -> Tensor:
    """The loss."""
    total = _zero(loss)
    for rows in loss.rows.chunks(loss.chunk_rows):
        total += loss.term.value_and_slope(loss.network.outputs(rows.x), rows, loss.scale)[0]
    return _with_penalty(loss, total)


def loss_and_gradient(loss: TableLoss) -> Tensor:
    """The loss, with its derivative written to the gradient."""
    total, accumulate = _zero(loss), len(loss.rows.x) > loss.chunk_rows
    if accumulate:
        loss.gradient.zero_()
    for rows in loss.rows.chunks(loss.chunk_rows):
        total += _back_propagate(loss, rows, loss.scale, accumulate)
    loss.penalty.add_gradient(loss.parameters, loss.gradient)
    return _with_penalty(loss, total)


def minibatch_epoch(
    loss: TableLoss, order: Tensor, batch_size: int, rule: UpdateRule, state: Any
) -> Tensor:
    """Update after each batch of the rows in `order`; returns the mean loss met on the way."""
    total, count = _zero(loss), len(loss.rows.x)
    terms = loss.term.terms_per_row(loss.rows.y)
    for (chosen,) in in_chunks([order], batch_size):
        rows = loss.rows.chosen(chosen)
        total += _back_propagate(loss, rows, 1 / (len(chosen) * terms), accumulate=False)
        loss.penalty.add_gradient(loss.parameters, loss.gradient, 1 / (count * terms * loss.scale))
        rule.update(state, loss.parameters, loss.gradient)
    return _with_penalty(loss, total * (count / len(order)))


def _back_propagate(loss: TableLoss, rows: Rows, scale: float, accumulate: bool) -> Tensor:
    outputs, backward = loss.network.outputs_and_backward(rows.x)
    error, slope = loss.term.value_and_slope(outputs, rows, scale)
    backward(slope, accumulate)
    return error


def _zero(loss: TableLoss) -> Tensor:
    """In a precision that many chunks cannot exhaust."""
    return loss.parameters.new_zeros((), dtype=widest_float(loss.parameters))


def _with_penalty(loss: TableLoss, total: Tensor) -> Tensor:
    error = total * loss.scale
    return error + loss.penalty.value(loss.parameters) if loss.penalty.weight else error
