# What the settings of these names come to when they are null or not given.
algorithms:
  data: [gd, cg, bfgs, lbfgs, lm, sgd, adam]
  problem: [gd, cg, bfgs, lbfgs, ssbroyden, lm, sgd, adam] # lm only if it has residuals
model:
  activation: tanh
  ramps: 0
data:
  max_categories: 64
loss:
  p: 1.5 # of minkowski
regularization:
  weight: 0.0001
