_target_: harness.algorithms.scg.ScaledConjugateGradient
