table: datasets/examples/houses.csv
target:
- price
dataset: null
task: null
data:
  sheet: null
  separator: null
  decimal: null
  header: null
  missing: []
  day_first: null
  match_case: null
  numeric: []
  categorical: []
  date: []
  ignore: []
  max_categories: null
  rows: null
  inputs: null
split:
  method: random
  column: null
  selection: 0.2
  test: 0.2
model:
  hidden:
  - 3
  activation: tanh
  init: pytorch
  _target_: null
loss:
  name: mse
  p: 1.5
  weights: null
  heads: null
regularization:
  name: none
  weight: 0.0001
stop:
  max_epochs: 8
  max_seconds: null
  loss_goal: null
  selection_goal: null
  min_gradient: null
  min_step: null
  min_improvement: null
  patience: 50
algorithms:
- lm
- lbfgs
- adam
algorithm: {}
tuning:
  max_epochs: 200
  max_rows: 1000000
epr:
  kind: standard
  tolerance: null
measures: {}
repeats: 2
auto_repeats:
  max: 50
  max_seconds: null
seed: 0
workers: null
threads: 1
device: cpu
dtype: float32
tf32: false
objective: auto
decision:
  criteria:
  - epr
  - atp
  - urv
  weights:
    epr: null
    atp: null
    urv: null
  limits:
    epr: null
    atp: null
    urv: null
  larger_is_better: {}
  standardize: max
  rule: romanuke
  interval: central
  coverage: 0.9
  resamples: 1000
cluster:
  name: local
