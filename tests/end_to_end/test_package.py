"""The wheel is whole and works away from the checkout, and light commands stay light."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT

pytestmark = pytest.mark.slow
SOURCES = {
    "harness": "harness",
    "decision": "decision",
    "trainpick_conf": "conf",
    "trainpick_datasets": "datasets/builtin",
}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in paths if path.is_file()}


def test_the_wheel_holds_every_file_and_runs_a_study(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in SOURCES.values():
        shutil.copytree(ROOT / folder, source / folder)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([sys.executable, "-m", "pip", *install, "--target", site, source], check=True)
    for package, folder in SOURCES.items():
        assert files_in(site / package) == files_in(ROOT / folder)
    program = (
        "from harness.cli.main import main; import harness; print(harness.__file__);"
        "raise SystemExit(main(['run', 'dataset=iris', 'repeats=1', '--out', 'study']))"
    )
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment
    )
    assert printed.decode().startswith(str(site))
    assert (tmp_path / "study/report.html").exists()


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import decision", "torch hydra harness"),
        ("import harness.cli.main, harness.cli.run, harness.cli.predict", "torch hydra pandas"),
        ("import harness.study.stored, harness.report.publish", "torch hydra sklearn"),
        ("import harness.study.measure.one_run", "pandas hydra sklearn scipy"),
    ],
)
def test_each_layer_imports_only_what_it_needs(code, absent):
    printed = subprocess.check_output([sys.executable, "-c", f"{code}, sys; print(*sys.modules)"])
    assert not set(printed.decode().split()) & set(absent.split())
