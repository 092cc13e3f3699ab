"""Whole commands for a study, which run as they are printed."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from os import pathsep
from pathlib import Path

from harness.common.filenames import CONFIG
from harness.common.user_code import plain
from harness.verdict.results import Results, is_of_this_release

_ONLY_IN_PYTHON = re.compile(
    r"__main__\.|<locals>|<lambda>|<an instance of|<a partial of|'Problem\("
)


def has_unnamed_code(settings: object) -> bool:
    """Whether some settings hold an object that no command could find again."""
    return bool(_ONLY_IN_PYTHON.search(repr(plain(settings))))


def needs_python(study: Results) -> bool:
    """Whether a study has data or code that no command could find again."""
    return not study.settings.names_its_data or has_unnamed_code(study.settings.plain())


@dataclass(frozen=True)
class Commands:
    """For the study in `folder`. Each is empty where it could not run."""

    study: Results
    folder: Path | None
    changes: Sequence[str] = ()  # settings that differ from the stored ones
    flags: Sequence[str] = ()  # the same, as `decide` takes them

    def resume(self, *settings: str) -> str:
        """Go on with the study. One of another release starts anew."""
        if not is_of_this_release(self.study.environment):
            return self.afresh(*settings)
        return self._run("", *settings, *["budget=null"] * bool(self.study.settings.budget))

    def adopt(self, *settings: str) -> str:
        """Decide anew on the stored runs, and train the new pick's model."""
        return self._run("", *settings)

    def afresh(self, *settings: str) -> str:
        """Do the study again, in a new folder."""
        return self._run(CONFIG, *settings)

    def decide(self, *flags: str) -> str:
        """Ask again, changing nothing."""
        if self.folder is None:
            return ""
        return shlex.join(["trainpick", "decide", self._path(), *self.flags, *flags])

    def predict(self) -> str:
        """For the rows of the study's own table."""
        settings, card = self.study.settings, self.study.card
        builder = plain(settings.model.builder) if card and card.get("needs_code") else None
        if not (self.folder and settings.table and card) or has_unnamed_code(builder):
            return ""
        words = ["predict", self._path(), settings.table]
        for key in ("encoding", "sheet"):
            if (value := getattr(settings.data, key)) is not None:
                words.append(f"data.{key}={value}")
        words += ["--model", builder] if builder else []
        has_classes = self.study.environment["data"]["task"] == "classification"
        words += ["--probabilities"] if has_classes else ["--interval", "0.9"]
        return self._line([*words, "--out", "predictions.csv"])

    def _run(self, file: str, *settings: str) -> str:
        if self.folder is None or needs_python(self.study):
            return ""
        return self._line(["run", self._path(file), *self.changes, *settings])

    def _path(self, file: str = "") -> str:
        assert self.folder is not None
        path = str(self.folder / file)
        return f"./{path}" if path.startswith("-") else path

    def _line(self, words: list[str]) -> str:
        """From the study's own folder, the user's modules are not in the working one."""
        folders = self.study.environment.get("code_folders") if self.folder == Path() else None
        line = shlex.join(["trainpick", *words])
        if not folders:
            return line
        return f'PYTHONPATH={shlex.quote(pathsep.join(folders))}"{pathsep}$PYTHONPATH" {line}'
