"""The default model beside CatBoost, histogram boosting and scikit-learn's MLP, all by default.

    python benchmarks/models.py DATA FOLDER [TABLE ...] [--splits 3]

DATA holds `tables/` and `proben1/`. Each named table is measured on one core, with a quarter of its
rows held out, and its figures are kept in FOLDER. All that FOLDER holds is then summed up.
"""

import warnings
from argparse import ArgumentParser
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
import torch
from catboost import CatBoostClassifier, CatBoostRegressor
from public_tables import NAMES, SET_ASIDE, load
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from harness import compare

COVERAGE, TIMED_ROWS = 0.9, 50_000


def peers(x: pd.DataFrame, are_classes: bool) -> dict:
    """New, unfitted ones, which take text columns as categories."""
    text = list(x.select_dtypes("category"))
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "cat_features": text}
    encoding = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    if are_classes:
        return {
            "catboost": CatBoostClassifier(**quiet),
            "boosting": HistGradientBoostingClassifier(random_state=0),
            "mlp": make_pipeline(encoding, MLPClassifier(random_state=0)),
        }
    mlp = TransformedTargetRegressor(MLPRegressor(random_state=0), transformer=StandardScaler())
    return {
        "catboost": CatBoostRegressor(**quiet),
        "boosting": HistGradientBoostingRegressor(random_state=0),
        "mlp": make_pipeline(encoding, mlp),
    }


def brier(chances: np.ndarray, classes: list, actual: pd.Series) -> float:
    squares = (chances - (actual.to_numpy()[:, None] == np.array(classes))) ** 2
    return squares.sum(1).mean() / (2 if len(classes) == 2 else 1)


def seconds(call, *arguments) -> float:
    times = []
    for _ in range(3):
        started = perf_counter()
        call(*arguments)
        times.append(perf_counter() - started)
    return min(times)


def measure(x: pd.DataFrame, y: pd.DataFrame, are_classes: bool, split: int) -> dict:
    """Squared errors are over each target's variance, and averaged over the targets."""
    strata = y if are_classes else None
    x, new_x, y, new_y = train_test_split(x, y, test_size=0.25, random_state=split, stratify=strata)
    task = "classification" if are_classes else "regression"
    study = compare(x, y, task=task, workers=0, progress=False)
    card, found = study.card["targets"], {"pick": study.pick}
    if are_classes:
        [own] = card.values()
        chances = study.model.predict(new_x, probabilities=True).iloc[:, 1:].to_numpy()
        found |= {"ours": brier(chances, own["classes"], new_y.iloc[:, 0]), "card": own["brier"]}
    else:
        values = study.model.predict(new_x, interval=COVERAGE).to_numpy()
        middle, ends, actual = values[:, : len(card)], values[:, len(card) :], new_y.to_numpy()
        found["ours"] = np.mean((middle - actual) ** 2 / y.var().to_numpy())
        found["card"] = np.mean([each["rmse"] ** 2 for each in card.values()] / y.var())
        found["covered"] = np.mean((ends[:, ::2] <= actual) & (actual <= ends[:, 1::2]))

    text = x.select_dtypes(exclude="number").columns
    both = (
        pd.concat([x, new_x])
        .fillna(dict.fromkeys(text, ""))
        .astype(dict.fromkeys(text, "category"))
    )
    typed, new_typed = both[: len(x)], both[len(x) :]
    many = np.resize(np.arange(len(new_x)), TIMED_ROWS)
    errors, boosting_seconds = [], 0.0
    for target in y:
        fitted = {
            name: peer.fit(typed, y[target]) for name, peer in peers(typed, are_classes).items()
        }
        errors.append(
            {
                name: brier(peer.predict_proba(new_typed), list(peer.classes_), new_y[target])
                if are_classes
                else np.mean((peer.predict(new_typed) - new_y[target]) ** 2) / y[target].var()
                for name, peer in fitted.items()
            }
        )
        boosting_seconds += seconds(fitted["boosting"].predict, new_typed.iloc[many])
    found["predicting"] = seconds(study.model.predict, new_x.iloc[many]) / boosting_seconds
    return found | pd.DataFrame(errors).mean().to_dict()


def print_row(name: str, results: pd.DataFrame) -> None:
    means = results.groupby("table").mean(numeric_only=True)

    def ratio(above: str, below: str) -> str:
        return f"{np.exp(np.log(means[above] / means[below]).mean()):.2f}"

    covered = means["covered"].mean()
    cells = [ratio("ours", peer) for peer in ("catboost", "boosting", "mlp")]
    cells += [ratio("card", "ours"), "" if np.isnan(covered) else f"{covered:.0%}"]
    print("|", " | ".join([name, *cells, f"{means['predicting'].max():.2f}"]), "|")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", help=f"all, or some of {', '.join(NAMES)}")
    parser.add_argument("--splits", type=int, default=3)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", module="sklearn")
    for name in NAMES if options.tables == ["all"] else options.tables:
        with threadpool_limits(1):
            rows = [measure(*load(name, options.data), split) for split in range(options.splits)]
        pd.DataFrame(rows).assign(table=name).to_csv(options.folder / f"{name}.csv", index=False)

    results = pd.concat(map(pd.read_csv, sorted(options.folder.glob("*.csv"))))
    head = "over CatBoost's | over boosting's | over the MLP's | card over true | covered"
    print(f"| squared error | {head} | predicting, over boosting's time |\n|" + "---|" * 7)
    results = results.reindex(columns=results.columns.union(["covered"]))
    for name, own in results.groupby("table"):
        print_row(name + "*" * (name in SET_ASIDE), own)
    if len(aside := results[results["table"].isin(SET_ASIDE)]):
        print_row("**those set aside**", aside)
    print_row("**all**", results)


if __name__ == "__main__":
    main()
