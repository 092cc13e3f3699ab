# Null turns a criterion off. docs/training.md gives the evidence for these two numbers.
max_epochs: 2000
patience: 100 # epochs since the best selection error
max_seconds: null
loss_goal: null
selection_goal: null # time to target: a run that never gets there is a miss
min_gradient: null
min_step: null
min_improvement: null
