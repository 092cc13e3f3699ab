format: 2
table: null
target: []
dataset: null
task: null
data:
  sheet: null
  encoding: null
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
  ramps: 3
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
  patience: auto
algorithms:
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
final: average
folds: 2
repeats: 2
auto_repeats:
  max: 50
  max_seconds: null
race: true
budget: null
seed: 0
workers: 0
threads: 1
device: cpu
dtype: float32
tf32: false
objective: auto
engine: auto
decision:
  criteria:
  - epr
  - atp
  - urv
  weights:
    epr: null
    atp: null
    urv: null
  default_weights:
    ratio:
      epr: 0.95
      atp: 0.04
      urv: 0.01
    paper:
      epr:
      - 0.5
      - 0.8
      atp:
      - 0.1
      - 0.4
      urv:
      - 0.05
      - 0.2
  limits:
    epr: null
    atp: null
    urv: null
  larger_is_better: {}
  standardize: ratio
  rule: romanuke
  interval: central
  coverage: 0.9
  resamples: 1000
  tolerance: 0.1
cluster:
  name: local
