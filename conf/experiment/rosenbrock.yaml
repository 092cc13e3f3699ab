# @package _global_
# The training error after 1,000 epochs on 10,000 rows of Rosenbrock's function.
dataset: rosenbrock
data: {rows: 12500}
split: {selection: 0.1, test: 0.1}
model: {hidden: [10], init: uniform}
algorithms: [bfgs, lbfgs, lm]
stop: {max_epochs: 1000, patience: null}
race: false # a full benchmark
final: none
