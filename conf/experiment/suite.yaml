# @package _global_
# Ten built-in problems, each with its own network and the default settings, and ssbroyden besides.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: breast_cancer,wine,iris,digits,parity,diabetes,sine,friedman,friedman3,teacher
algorithms: [gd, cg, bfgs, lbfgs, ssbroyden, lm, sgd, adam]
race: false # a full benchmark
final: none
