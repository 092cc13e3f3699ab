_target_: harness.algorithms.bfgs.BFGS
