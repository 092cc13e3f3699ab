_target_: harness.algorithms.gd.GradientDescent
