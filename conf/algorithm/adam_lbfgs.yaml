_target_: harness.algorithms.handover.Handover
first: adam
then: lbfgs
