_target_: harness.algorithms.cg.ConjugateGradient
