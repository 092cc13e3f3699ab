import numpy as np
import pytest
from sklearn import datasets

from harness.common.errors import InputError
from harness.data import builtin
from harness.data.generated import FORMULAS, generate
from harness.settings.data import DataOptions


@pytest.mark.parametrize("name", builtin.names())
def test_each_problem_loads_as_its_card_says(name):
    card, table = builtin.card(name), builtin.load_builtin(name)
    assert (table.task, table.notes) == (card.task, [])
    assert (card.rows or table.rows, card.inputs or len(table.inputs)) == (
        table.rows,
        len(table.entries) - 1,
    )
    assert table.digest == builtin.load_builtin(name).digest


@pytest.mark.parametrize(("name", "number"), [("friedman", 1), ("friedman2", 2), ("friedman3", 3)])
def test_friedmans_functions_match_scikit_learns(name, number):
    x, y = getattr(datasets, f"make_friedman{number}")(50, random_state=0)
    np.testing.assert_allclose(FORMULAS[name].target(x), y)


@pytest.mark.parametrize("inputs", [1, 10, 3000])
def test_the_teacher_stands_well_above_its_noise_at_any_width(inputs):
    teacher = FORMULAS["teacher"]
    x, y = generate(teacher, 1000, inputs)
    assert (y - teacher.target(x)).std() == pytest.approx(teacher.noise, rel=0.1)
    assert y.std() > 4 * teacher.noise
    np.testing.assert_array_equal(generate(teacher, 400, inputs)[0], x[:400])


def test_generated_problems_take_a_size():
    table = builtin.load_builtin("rosenbrock", options=DataOptions(rows=50, inputs=3))
    assert (table.rows, len(table.inputs)) == (50, 3)


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("irs", {}, "did you mean 'iris'"),
        ("iris", {"rows": 5}, "real data"),
        ("sine", {"inputs": 2}, "exactly 1"),
        ("friedman", {"inputs": 4}, "at least 5"),
        ("teacher", {"rows": 10**12}, "past the limit"),
    ],
)
def test_impossible_problems_are_refused(name, size, cause):
    with pytest.raises(InputError, match=cause):
        builtin.load_builtin(name, options=DataOptions(**size))
