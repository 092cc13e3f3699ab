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
from collections.abc import Callable
from contextlib import nullcontext
from hashlib import sha256
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from filelock import FileLock
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser

from harness.cli.main import BAD_INPUT, NONE_FEASIBLE
from harness.cli.run import new_folder
from harness.common.errors import InputError
from harness.common.files import write_whole

_CRASHED = 1


class Sweep:
    """While entered, prints what the jobs report."""

    def __init__(self, out: Path | None, overrides: list[str]) -> None:
        self._folder, self._overrides = out and out.resolve(), overrides
        self._reports = f".reports-{uuid4().hex}"
        self._statuses: dict[Path, int] = {}

    def folder_name(self) -> str:
        """The sweep's folder, made when Hydra first asks for it."""
        self._folder = self._folder or new_folder("sweep").resolve()
        return str(self._folder)

    @property
    def status(self) -> int:
        """The gravest exit status among the jobs."""
        statuses = set(self._statuses.values())
        return next((each for each in (_CRASHED, BAD_INPUT, NONE_FEASIBLE) if each in statuses), 0)

    def run_job(self, study: Callable[[Path], tuple[int, str]]) -> None:
        """Run the current job's study in its own folder. Its failure stops no other job."""
        assert self._folder is not None
        name = self._job_name()
        print(f"\n== {name}", flush=True)
        # Jobs that share this machine take turns, or they would slow each other's timed runs.
        turn = nullcontext() if "SLURM_JOB_ID" in os.environ else FileLock(self._folder / ".lock")
        try:
            with turn:
                status, line = study(self._folder / name)
        except (InputError, OSError) as error:
            status, line = BAD_INPUT, f"failed: {error}"
        except Exception as error:
            traceback.print_exc()
            status, line = _CRASHED, f"failed: {type(error).__name__}: {error}"
        (self._folder / self._reports).mkdir(exist_ok=True)
        report = self._folder / self._reports / f"{HydraConfig.get().job.num}.json"
        write_whole(report, json.dumps([status, f"{name}: {line}"]))
        if hasattr(self, "_watcher"):
            self._tell()  # in this process, so before the next job's messages

    def __enter__(self) -> Self:
        self._over, self._telling = threading.Event(), threading.Lock()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._watcher.join()
        self._tell()
        if self._statuses and self._folder:
            shutil.rmtree(self._folder / self._reports)
            print(f"\nSweep: {self._folder}")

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
            reports = (self._folder / self._reports).glob("*.json") if self._folder else ()
            for report in sorted(set(reports) - self._statuses.keys()):
                self._statuses[report], line = json.loads(report.read_text())
                print(line, file=sys.stderr, flush=True)

    def _job_name(self) -> str:
        """The swept values, so that a job finds its folder again however the sweep has grown."""
        config, parser = HydraConfig.get(), OverridesParser.create()
        asked = [f"{key}={value}" for key, value in (config.sweeper.get("params") or {}).items()]
        parsed = parser.parse_overrides([*asked, *self._overrides])
        swept = {each.key_or_group for each in parsed if each.is_sweep_override()}
        own = parser.parse_overrides(list(config.overrides.task))
        values = [each.input_line or "" for each in own if each.key_or_group in swept]
        name = ",".join(sorted(value.lstrip("+") for value in values)) or "study"
        safe = re.sub(r"[^\w.,=+-]", "_", re.sub(r"[\[\]]", "", name))[:150]
        is_faithful = safe == re.sub(r"[\[\]]", "", name)
        return safe if is_faithful else f"{safe}-{sha256(name.encode()).hexdigest()[:8]}"
