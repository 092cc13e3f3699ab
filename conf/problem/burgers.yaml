# Its keys are the arguments of the function. A viscosity of 0.003 needs some 10,000 points.
_target_: harness.problems.burgers.burgers
points: 1000
hidden: [16, 16, 16]
viscosity: 0.05
