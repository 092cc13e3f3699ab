defaults:
  - _self_
  - problem: null # poisson or burgers, or your own by problem._target_; takes the place of any data
  - data: auto
  - split: auto
  - model: mlp
  - loss: auto
  - regularization: auto
  - stop: default
  - decision: default
  - cluster: local
  - experiment: null

table: null # the TABLE argument; takes the place of the dataset
target: [] # the --target arguments; the last column if empty
dataset: breast_cancer # a built-in problem
task: null # regression or classification; inferred if null
sample_weight: null # the column that gives each row's weight

algorithms: null # a list such as [lm,lbfgs,adam]; null for the usual ones, in fallbacks.yaml
algorithm: {} # settings by name, such as algorithm.adam.batch_size=64
tuning: # the most that one candidate of a search may train
  max_epochs: 200
  max_rows: 1000000 # rows visited; one epoch is always allowed

epr:
  kind: standard # or balanced for classes, or tolerance for regression
  tolerance: null # in the target's units, or a share of its value such as 5%
measures: {} # name: function(network, test inputs, test targets), giving further criteria
callback: null # a function that is called after each epoch of every timed run

final: average # the saved model is an average of networks; or single, or none
folds: 10 # of the rows, for training that model and for its card

repeats: 10 # or auto, which adds repeats until the pick is settled
auto_repeats:
  max: 50
  max_seconds: null
race: true # drop a costly algorithm once it cannot be the pick; false for a full benchmark
budget: null # the wall time of the whole study, such as 90s or 10min
seed: 0

workers: null # processes; null for one a core or GPU, 0 to train in this process
threads: 1 # for each run
device: cpu # or cuda, or cuda:N
dtype: float32 # or float64
tf32: false
objective: auto # the closed form if every algorithm can use it; or autograd
engine: auto # replay on the CPU and eager on a GPU; or replay, or eager
