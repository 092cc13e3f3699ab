# Needs shares, such as algorithm.staged.shares={adam:0.3,lm:0.7}.
_target_: harness.algorithms.staged.Staged
