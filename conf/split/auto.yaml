# By time if the order of the rows in time predicts the target, and otherwise at random.
method: auto
column: null
selection: 0.2  # the share of rows that stop and tune the training
test: 0.2       # the share that only score it
