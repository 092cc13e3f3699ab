# Null turns a criterion off. docs/benchmarks.md gives the evidence for these two defaults.
max_epochs: 2000
patience: auto # epochs since the best selection error; auto suits them to the algorithm
max_seconds: null
max_evaluations: null # of the loss, with or without its gradient
loss_goal: null
selection_goal: null # time to target: a run that never gets there is a miss
min_gradient: null
min_step: null
min_improvement: null
