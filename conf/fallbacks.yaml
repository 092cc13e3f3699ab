# What the settings of these names come to when they are null.
model:
  hidden: [20] # for your own table; a built-in problem brings its own
data:
  max_categories: 64
