# How the measured runs become one choice. Smaller is better on every criterion.

# Any numeric column of runs.csv (cpu_seconds, evaluations, operations, ...), or failure_rate.
criteria: [epr, atp, urv]

# A number or [low, high] each. With none given, default ranges apply that put error first;
# with some given, the others share the remainder. `weights: null` means that they are unknown.
weights: {epr: null, atp: null, urv: null}

# The worst acceptable value, as a number or with a unit: 5%, 500ms, 64MB.
limits: {epr: null, atp: null, urv: null}

# Criteria to turn round: `accuracy: 1` uses 1 - accuracy, `speed: reciprocal` uses 1 / speed.
larger_is_better: {}

standardize: max # divide a criterion by its worst feasible value (max) or by its limit (limit)
rule: romanuke # for weight ranges; or constrained, the mix that is safest over the ranges
interval: central # the middle of the runs; or range, or mean for its confidence interval
coverage: 0.9 # of a central or mean interval
resamples: 1000 # of the repeats, to tell how sure the pick is
