# @package _global_
# A physics-informed network for Burgers' equation, with every algorithm given 2,000 epochs.
defaults:
  - override /problem: burgers

algorithms: [gd, cg, bfgs, lbfgs, ssbroyden, lm, sgd, adam, adam_lbfgs, adam_ssbroyden]
race: false # a full benchmark
