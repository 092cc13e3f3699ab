# How the measured runs become one choice. Smaller is better on every criterion.

# Any numeric column of runs.csv (cpu_seconds, evaluations, operations, ...), or failure_rate.
criteria: [epr, atp, urv]

# A number or [low, high] each. With none given, the default weights apply; with some given,
# the others share the remainder. `weights: null` means that they are unknown.
weights: {epr: null, atp: null, urv: null}
default_weights:
  # Ten times the time weighs as much as 10% more error, and ten times the memory as 2.5%.
  ratio: {epr: 0.95, atp: 0.04, urv: 0.01}
  # For standardize=max and standardize=limit.
  paper: {epr: [0.5, 0.8], atp: [0.1, 0.4], urv: [0.05, 0.2]}

# The worst acceptable value, as a number or with a unit: 5%, 500ms, 64MB.
limits: {epr: null, atp: null, urv: null}

# Criteria to turn round: `accuracy: 1` uses 1 - accuracy, `speed: reciprocal` uses 1 / speed.
larger_is_better: {}

standardize: ratio # to the best; the paper divides by the worst value (max) or the limit (limit)
rule: romanuke # for weight ranges; or constrained, the mix that is safest over the ranges
interval: central # the middle of the runs; or range, or mean for its confidence interval
coverage: 0.9 # of a central or mean interval
resamples: 1000 # of the repeats, to tell how sure the pick is
tolerance: 0.1 # a pick that gives away no more, or less than its test rows can show, is settled
