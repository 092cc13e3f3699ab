"""Other people's optimizers, against the loops that their authors would write."""

from copy import deepcopy
from functools import partial

import pytest
import schedulefree
import torch
from torch import nn
from torch.optim import lr_scheduler
from torch.testing import assert_close

from harness import InputError, Stop, minimize, train
from support.networks import perceptron, regression
from support.studies import quick

EPOCHS = 12


def by_hand(model, x, y, optimizers, after=lambda loss: None):
    for _ in range(EPOCHS):
        model.zero_grad()
        (loss := nn.functional.mse_loss(model(x), y)).backward()
        for optimizer in optimizers:
            optimizer.step()
        after(loss.item())


@pytest.fixture
def twins():
    model = perceptron([4, 6, 5, 1])
    return model, deepcopy(model), *regression()


@pytest.mark.parametrize("batch_size", [None, 120])
def test_a_schedule_free_optimizer_is_scored_and_left_at_its_averaged_weights(twins, batch_size):
    ours, theirs, x, y = twins
    kind, stop = schedulefree.AdamWScheduleFree, Stop(max_epochs=EPOCHS)
    result = train(ours, x, y, kind, lr=0.02, batch_size=batch_size, stop=stop, selection=(x, y))
    optimizer = kind(theirs.parameters(), lr=0.02)
    optimizer.train()
    by_hand(theirs, x, y, [optimizer])
    optimizer.eval()
    assert_close(ours.state_dict(), theirs.state_dict())
    assert result.selection_error == pytest.approx(nn.functional.mse_loss(theirs(x), y).item())
    assert result.operations is None


def test_muon_takes_the_hidden_matrices_and_adamw_the_rest(twins):
    ours, theirs, x, y = twins
    train(ours, x, y, torch.optim.Muon, lr=0.01, batch_size=None, stop=Stop(max_epochs=EPOCHS))
    hidden = [theirs[0].weight, theirs[2].weight]
    rest = [theirs[0].bias, theirs[2].bias, *theirs[4].parameters()]
    by_hand(theirs, x, y, [torch.optim.Muon(hidden, 0.01), torch.optim.AdamW(rest, 0.01)])
    assert_close(ours.state_dict(), theirs.state_dict())


def test_groups_by_name_or_by_a_function_of_the_model(twins):
    ours, theirs, x, y = twins

    def sorting(model, lr):
        biases, weights = (list(model.parameters())[first::2] for first in (1, 0))
        return torch.optim.SGD([{"params": biases, "lr": 0.3}, {"params": weights}], lr)

    settings = {"residuals": lambda net: net(x) - y, "stop": Stop(max_epochs=EPOCHS), "lr": 0.1}
    other = deepcopy(ours)
    minimize(ours, torch.optim.SGD, groups=[{"match": "*.bias", "lr": 0.3}], **settings)
    minimize(other, sorting, **settings)
    by_hand(theirs, x, y, [sorting(theirs, 0.1)])
    assert_close([ours.state_dict(), other.state_dict()], [theirs.state_dict()] * 2)


@pytest.mark.parametrize(
    "scheduler",
    [
        {"_target_": "torch.optim.lr_scheduler.CosineAnnealingLR", "T_max": 9},
        partial(lr_scheduler.StepLR, step_size=3),
        partial(lr_scheduler.ReduceLROnPlateau, patience=0, threshold=0.3),
    ],
)
def test_schedulers_step_after_each_epoch(twins, scheduler):
    ours, theirs, x, y = twins
    settings = {"lr": 0.1, "batch_size": len(x), "stop": Stop(max_epochs=EPOCHS)}
    train(ours, x, y, torch.optim.Adam, scheduler=scheduler, **settings)
    optimizer = torch.optim.Adam(theirs.parameters(), 0.1)
    own = (
        lr_scheduler.CosineAnnealingLR(optimizer, 9)
        if isinstance(scheduler, dict)
        else scheduler(optimizer)
    )
    watches = isinstance(own, lr_scheduler.ReduceLROnPlateau)
    by_hand(theirs, x, y, [optimizer], own.step if watches else lambda loss: own.step())
    assert_close(ours.state_dict(), theirs.state_dict())


def test_one_cycle_steps_after_each_batch_and_ends_the_training(twins):
    cycle = partial(lr_scheduler.OneCycleLR, max_lr=0.05, total_steps=18)
    result = train(twins[0], *twins[2:], torch.optim.Adam, scheduler=cycle, batch_size=30)
    assert (result.epochs, result.stop_reason) == (5, "completed")


def test_a_group_that_matches_nothing_is_refused(twins):
    with pytest.raises(InputError, match="matches 'head"):
        train(twins[0], *twins[2:], torch.optim.Adam, groups=[{"match": "head.*"}])


@pytest.mark.slow
def test_a_study_records_their_versions_and_no_count_without_their_step():
    study = quick(
        algorithms={"free": schedulefree.RAdamScheduleFree, "muon": torch.optim.Muon, "cg": "cg"}
    )
    assert set(study.runs["status"]) == {"ok"}
    assert study.environment["versions"]["schedulefree"].startswith("1.")
    assert study.runs.groupby("algorithm")["operations"].count().to_dict() == {
        "cg": 2,
        "free": 0,
        "muon": 0,
    }
