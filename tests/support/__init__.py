"""Helpers that several test files share."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def public_data(name):
    """A file of the public data beside the checkout. Skips without it, but never in CI."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists() and not os.environ.get("CI"):
        pytest.skip(f"needs {path}")
    return path
