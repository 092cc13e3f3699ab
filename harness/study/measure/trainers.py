"""The trainer for a job, and the process's global state while it works."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from harness.study.measure.job import Job, RepeatData
from harness.study.measure.problem_trainer import ProblemTrainer
from harness.study.measure.trainer import RowTrainer, Trainer
from harness.training.seeding import seeded


@contextmanager
def trainer_for(job: Job, device: str) -> Iterator[Trainer]:
    """Whatever state the caller has is put back."""
    data, where = job.data, torch.device(device)
    with seeded(data.seed, where):
        threads = torch.get_num_threads()
        torch.set_num_threads(job.recipe.threads)
        try:
            if isinstance(data, RepeatData):
                yield RowTrainer(data, job.recipe, where)
            else:
                yield ProblemTrainer(data, job.recipe, where)
        finally:
            torch.set_num_threads(threads)
