import json
import subprocess
import sys

import pytest
import yaml

from harness.cli.main import main
from harness.cli.overrides import parse_overrides
from harness.settings.data import DataOptions
from support import ROOT

HOUSES = str(ROOT / "datasets/examples/houses.csv")


def test_json_describes_every_column(capsys):
    arguments = ["data.ignore=[bedrooms]", HOUSES, "--json", "task=regression", "--target", "PRICE"]
    assert main(["inspect", *arguments]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["rows"], found["task"]) == (400, "regression")
    assert [(c["name"], c["role"], c["missing"]) for c in found["columns"]] == [
        ("id", "ignored", 0),
        ("area_m2", "numeric", 0),
        ("bedrooms", "ignored", 0),
        ("built", "numeric", 14),
        ("district", "categorical", 0),
        ("garden", "categorical", 6),
        ("station_km", "numeric", 9),
        ("sold", "date", 0),
        ("price", "target", 0),
    ]


def test_the_users_text_stays_text(saved, capsys):
    path = saved("[/b]:smile:,a\x1b]0;t\x07b,[red]y\n1,[link]u,2\n2,v,3\n4,v,5\n")
    assert main(["inspect", str(path)]) == 0
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("[/b]:smile:", "[red]y", "[link]u"))
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("data.seperator=;", "did you mean 'separator'"),
        ("data.separator=ab", "data.separator: should be"),
        ("data.header=0", "data.header: should be"),
        ("data.sheet=2", "not a workbook"),
        ("repeats=3", "unknown setting 'repeats'"),
        ("other.csv", "KEY=VALUE"),
    ],
)
def test_bad_settings_get_one_line(capsys, override, cause):
    assert main(["inspect", HOUSES, override]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_overrides_are_read_as_hydra_reads_them():
    overrides = ["data.missing=[-200, no, 'a,b', ?]", "data.header=1", "data.day_first=false"]
    overrides += ["data.separator=','", "data.ignore=a b", "data.sheet=null", "task=null"]
    expected = DataOptions(
        missing=[-200, "no", "a,b", "?"], header=1, day_first=False, separator=",", ignore="a b"
    )
    assert parse_overrides(overrides, ["task"]) == (expected, {"task": None})
    assert expected.header is not True


def test_the_configuration_file_lists_every_option_unset():
    listed = yaml.safe_load((ROOT / "conf/data/auto.yaml").read_text())
    assert listed.keys() == DataOptions.model_fields.keys()
    assert DataOptions.checked(listed) == DataOptions()


@pytest.mark.parametrize(
    ("argument", "unwanted"), [("--help", {"pandas"}), (HOUSES, {"torch", "sklearn", "hydra"})]
)
@pytest.mark.slow
def test_it_imports_only_what_it_needs(argument, unwanted):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
        "from harness.cli.main import main; sys.exit(main(sys.argv[1:]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "inspect", argument],
        capture_output=True,
        text=True,
        check=True,
    )
    modules = set(done.stdout.splitlines()[-1].split())
    assert "harness.cli.inspect" in modules and not unwanted & modules
