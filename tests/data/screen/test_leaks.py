import numpy as np
import pandas as pd
import pytest

from harness.data.table import load_table
from harness.settings.data import DataOptions

RANDOM = np.random.default_rng(0)
OTHERS = pd.DataFrame(RANDOM.uniform(1, 9, (300, 20)).round(2)).add_prefix("v")
PRICE = RANDOM.lognormal(12, 0.4, 300).round()
GRADE = RANDOM.integers(0, 3, 300)
WORDS = np.array(["low", "middle", "high"])[GRADE]


def loaded(suspect, target, **options):
    return load_table(OTHERS.assign(suspect=suspect, y=target), options=DataOptions(**options))


def has_suspect(table):
    return "suspect" in [form.name for form in table.inputs]


@pytest.mark.parametrize(
    ("suspect", "target"),
    [
        (PRICE, PRICE),
        ((PRICE / 1000).round(), PRICE),
        (PRICE, (PRICE / 1000).round()),
        (32 - 1.8 * PRICE, PRICE),
        (np.log10(PRICE).round(2), PRICE),
        (np.where(GRADE == 0, np.nan, PRICE), PRICE),
        (7 * GRADE % 5, WORDS),
        (WORDS, GRADE),
        (GRADE, GRADE),
        (np.where(GRADE == 0, "x", None), GRADE == 0),
    ],
)
def test_the_target_in_another_form_is_left_out(suspect, target):
    hint = pd.Series(target).rank() + np.random.default_rng(1).normal(0, 80, 300)
    table = load_table(OTHERS.assign(hint=hint, suspect=suspect, y=target))
    assert not has_suspect(table) and len(table.inputs) == table.block.width == 21
    assert "Left out 'suspect': the target 'y'" in table.notes[-1]


@pytest.mark.parametrize(
    ("suspect", "target"),
    [
        (PRICE * RANDOM.normal(1, 0.05, 300), PRICE),
        (np.where(np.arange(300) < 3, (GRADE + 1) % 3, GRADE), WORDS),
        (GRADE + RANDOM.random(300), WORDS),
        (GRADE, GRADE**3 + 0.5),
    ],
)
def test_a_good_predictor_is_kept_without_a_word(suspect, target):
    table = loaded(suspect, target)
    assert has_suspect(table) and "suspect" not in " ".join(table.notes)


@pytest.mark.parametrize("suspect", [PRICE, (PRICE / 1000).round()])
def test_an_equal_or_rounded_copy_is_left_out_though_nothing_else_predicts(suspect):
    assert not has_suspect(loaded(suspect, PRICE))


@pytest.mark.parametrize(
    ("suspect", "target"), [(PRICE, 2 * PRICE), (WORDS, np.array([5, 7.5, 12])[GRADE])]
)
def test_an_exact_input_is_kept_and_named_if_nothing_else_predicts(suspect, target):
    table = loaded(suspect, target)
    assert has_suspect(table) and "follows exactly from 'suspect'" in table.notes[-1]


@pytest.mark.parametrize("noise", [0.05, 0.2, 0.4])
def test_the_step_of_an_input_does_not_excuse_noise_in_the_target(noise):
    random = np.random.default_rng(1)
    kg = random.integers(1, 60, 300)
    cost = (4 + 1.5 * kg + random.normal(0, noise, 300)).round(2)
    table = load_table(pd.DataFrame({"size": random.normal(kg, 9), "suspect": kg, "y": cost}))
    assert has_suspect(table) and "exactly from 'suspect'" in table.notes[-1]


def test_the_only_input_and_one_with_a_given_type_are_kept():
    assert has_suspect(load_table(pd.DataFrame({"suspect": PRICE, "y": 2 * PRICE})))
    assert has_suspect(loaded(PRICE, PRICE, numeric="suspect"))


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        ("v3 + v7", "'v3', 'v7'."),
        ("100 * v1 - 20 * v2 + 5 * v19 + 4", "'v1', 'v2', 'v19'."),
        ("v0 + v1 + v2 + v3 + v4 + v5", "'v0', 'v1', 'v2', 'v3', 'v4', 'v5'."),
        ("v4 * v5", "'v4', 'v5'."),
        ("100 * v4 / v5**2", "'v4', 'v5'."),
    ],
)
def test_the_terms_of_a_formula_are_named(formula, named):
    frame = OTHERS.assign(y=OTHERS.eval(formula).round(2))
    frame.loc[:9, ["v3", "v4"]] = None
    [note] = load_table(frame).notes
    assert f"follows exactly from {named}" in note


def test_many_columns_do_not_fit_a_few_rows_by_chance():
    assert not load_table(pd.DataFrame(RANDOM.normal(size=(40, 300))).add_prefix("v")).notes
