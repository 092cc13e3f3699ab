_target_: harness.algorithms.lm.LevenbergMarquardt
