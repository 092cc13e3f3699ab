_target_: harness.algorithms.lbfgs.LBFGS
