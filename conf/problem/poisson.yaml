# Its keys are the arguments of the function.
_target_: harness.problems.poisson.poisson
points: 100
hidden: [16, 16]
