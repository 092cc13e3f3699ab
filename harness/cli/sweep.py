"""A Hydra sweep: a folder for each job, and each job's outcome told as soon as it is known.

Jobs may run on other machines, so they report through files in the sweep's folder.
"""

import json
import os
import re
import shutil
import sys
import threading
import traceback
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig

from harness.cli.conducting import Ending, new_folder, run_study
from harness.cli.main import BAD_INPUT, NONE_FEASIBLE
from harness.cli.request import Request
from harness.common.errors import InputError
from harness.common.filenames import LOCK, SWEEP
from harness.common.files import write_whole

_CRASHED = 1


class Sweep:
    """While entered, prints what the jobs report."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self.folder = (request.out or new_folder("sweep")).resolve()
        if self.folder.is_file():
            raise InputError(f"{request.out} is a file; --out needs a folder")
        # Any other program that uses Hydra leaves a file of this name too.
        if (
            record := self.folder / SWEEP
        ).exists() and b"trainpick_conf" not in record.read_bytes():
            raise InputError(f"{request.out} is not a sweep, and its {SWEEP} would be overwritten")
        self._reports = self.folder / f".reports-{uuid4().hex}"
        self._statuses: dict[Path, int] = {}

    @property
    def status(self) -> int:
        """The gravest exit status among the jobs."""
        statuses = set(self._statuses.values())
        return next((each for each in (_CRASHED, BAD_INPUT, NONE_FEASIBLE) if each in statuses), 0)

    def run_job(self, config: DictConfig) -> float:
        """Run the current job's study in its own folder, and give its error for any sweeper.

        Its failure stops no other job.
        """
        name = self._job_name()
        print(f"\n== {name}", flush=True)
        # Jobs that share this machine take turns, or they would slow each other's timed runs.
        turn = nullcontext() if "SLURM_JOB_ID" in os.environ else FileLock(self.folder / LOCK)
        try:
            with turn:
                ending = run_study(self._request.settings(config), self.folder / name)
        except (InputError, OSError) as error:
            ending = Ending(BAD_INPUT, f"failed: {error}")
        except Exception as error:
            traceback.print_exc()
            ending = Ending(_CRASHED, f"failed: {type(error).__name__}: {error}")
        self._reports.mkdir(exist_ok=True)
        report = self._reports / f"{HydraConfig.get().job.num}.json"
        write_whole(report, json.dumps([ending.status, f"{name}: {ending.line}"]))
        if hasattr(self, "_watcher"):
            self._tell()  # in this process, so before the next job's messages
        return ending.error

    def __enter__(self) -> Self:
        self._over, self._telling = threading.Event(), threading.Lock()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._watcher.join()
        self._tell()
        if self._statuses:
            shutil.rmtree(self._reports)
            print(f"\nSweep: {self.folder}")

    def __getstate__(self) -> dict[str, Any]:
        return {
            key: value
            for key, value in vars(self).items()
            if key not in ("_over", "_telling", "_watcher")
        }

    def _watch(self) -> None:
        while not self._over.wait(0.25):
            self._tell()

    def _tell(self) -> None:
        with self._telling:
            for report in sorted(set(self._reports.glob("*.json")) - self._statuses.keys()):
                self._statuses[report], line = json.loads(report.read_text())
                print(line, file=sys.stderr, flush=True)

    def _job_name(self) -> str:
        """The swept values, so that a job finds its folder again however the sweep has grown."""
        config, parser = HydraConfig.get(), OverridesParser.create()
        asked = [f"{key}={value}" for key, value in (config.sweeper.get("params") or {}).items()]
        parsed = parser.parse_overrides([*asked, *self._request.overrides])
        swept = {each.key_or_group for each in parsed if each.is_sweep_override()}
        own = parser.parse_overrides(list(config.overrides.task))
        values = [each.input_line or "" for each in own if each.key_or_group in swept]
        name = ",".join(sorted(value.lstrip("+") for value in values)) or "study"
        safe = re.sub(r"[^\w.,=+-]", "_", re.sub(r"[\[\]]", "", name))[:150]
        is_faithful = safe == re.sub(r"[\[\]]", "", name)
        return safe if is_faithful else f"{safe}-{sha256(name.encode()).hexdigest()[:8]}"
