# @package _global_
# Time to a mean squared error of 0.002 on one period of a sine, with a 1-5-1 network.
dataset: sine
model: {hidden: [5]}
algorithms: [lm, bfgs, lbfgs, cg, scg, rprop, gd]
repeats: 30
stop:
  selection_goal: 0.004 # the target is standardized, and a sine's variance is one half
  max_epochs: 20000
  patience: null
decision:
  criteria: [atp]
race: false # a full benchmark
final: none
