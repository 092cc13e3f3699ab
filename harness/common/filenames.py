"""The files of a study's folder."""

CONFIG, ENVIRONMENT = "config.yaml", "environment.json"
RUNS, HISTORY, RUN_FILES, CLUSTER = "runs.csv", "history.csv", "runs", "cluster"
MATRIX, DECISION = "matrix.csv", "decision.json"
HTML, MARKDOWN, LATEX = "report.html", "report.md", "matrix.tex"
DESCRIPTION, WEIGHTS, CARD = "model.json", "model.safetensors", "card.json"
FIGURES, TABLES = "figures", "tables"  # folders, beside a report
# Named so that they cannot be the user's.
LOCK, SCRATCH_PREFIX = ".trainpick.lock", ".trainpick-scratch-"
SWEEP = "multirun.yaml"  # Hydra's, in a sweep's folder
# In CLUSTER, until the results are collected.
CLUSTER_JOB, CLUSTER_PLAN, CLUSTER_MODEL = "job.json", "plan.pickle", "model"

CONCLUSIONS = (MATRIX, DECISION, HTML, MARKDOWN, LATEX)
ALL_FILES = (
    CONFIG,
    ENVIRONMENT,
    RUNS,
    HISTORY,
    RUN_FILES,
    CLUSTER,
    DESCRIPTION,
    WEIGHTS,
    CARD,
    *CONCLUSIONS,
)
