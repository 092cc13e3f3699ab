# What the settings of these names come to when they are null or not given.
model:
  activation: tanh
  ramps: 0
data:
  max_categories: 64
loss:
  p: 1.5 # of minkowski
regularization:
  weight: 0.0001
