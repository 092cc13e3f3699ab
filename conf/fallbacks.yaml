# What the settings of these names come to when they are null or not given.
model:
  hidden: [20] # for your own table; a built-in problem brings its own
data:
  max_categories: 64
loss:
  p: 1.5 # of minkowski
regularization:
  weight: 0.0001
