_target_: harness.algorithms.rprop.Rprop
