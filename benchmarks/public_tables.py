"""Twenty real tables as DataFrames, from a folder of public data and from scikit-learn."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

# These had no part in choosing the candidate networks or any other default of the model.
SET_ASIDE = ("airfoil", "slump", "bank", "air_quality", "penguins", "card", "digits")
# name: the file, its targets (None for the last column), whether they are classes, how to read it
_FILES = {
    "airfoil": ("airfoil_self_noise.csv", None, False, {"sep": ";"}),
    "concrete": ("concrete.csv", None, False, {}),
    "slump": ("concrete_slump.csv", slice(-3, None), False, {}),
    "yacht": ("yacht_hydrodynamics.data", None, False, {"sep": r"\s+", "header": None}),
    "red_wine": ("winequality-red.csv", None, False, {"sep": ";"}),
    "wisconsin": (
        "breast-cancer-wisconsin.data",
        None,
        True,
        {"header": None, "na_values": "?", "usecols": range(1, 11)},
    ),
    "bank": ("bank-additional.csv", None, True, {"sep": ";"}),
    "heart": ("heart.csv", None, True, {}),
    "letter": ("letterdata.csv", [0], True, {}),
    "air_quality": (
        "AirQualityUCI.csv",
        [3],
        False,
        {"sep": ";", "decimal": ",", "na_values": ["-200", "-200,0"], "usecols": range(2, 15)},
    ),
    "penguins": ("penguins.csv", [0], True, {}),
    "titanic": ("titanic.csv", [0], True, {"usecols": [1, 2, 4, 5, 6, 7, 9, 11]}),
}
_PROBEN = {"building": ("building2.dt", 3), "card": ("card1.dt", 2), "pima": ("diabetes1.dt", 2)}
_BUNDLED = ("breast_cancer", "wine", "iris", "digits", "diabetes")
NAMES = (*_FILES, *_PROBEN, *_BUNDLED)


def load(name: str, folder: Path) -> tuple[pd.DataFrame, pd.DataFrame, bool]:
    """The inputs, the targets, and whether those are classes."""
    if name in _BUNDLED:
        bunch = getattr(datasets, f"load_{name}")(as_frame=True)
        return bunch.data, bunch.target.to_frame("target"), name != "diabetes"
    if name in _PROBEN:
        file, outputs = _PROBEN[name]
        frame = pd.DataFrame(np.loadtxt(folder / "proben1" / file, skiprows=7)).add_prefix("c")
        x, y = frame.iloc[:, :-outputs], frame.iloc[:, -outputs:]
        return (x, y.iloc[:, :1].astype(int), True) if outputs == 2 else (x, y, False)
    file, places, are_classes, options = _FILES[name]
    frame = pd.read_csv(folder / "tables" / file, **options)
    frame = frame.add_prefix("c") if options.get("header", 0) is None else frame
    targets = list(frame.columns[places or [-1]])
    frame = frame.dropna(subset=targets)
    return frame.drop(columns=targets), frame[targets], are_classes
