# Fresh random rows for each repeat, with every class in proportion.
method: random
column: null
selection: 0.2  # the share of rows that stop and tune the training
test: 0.2       # the share that only score it
