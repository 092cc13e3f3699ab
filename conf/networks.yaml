# The networks among which a study chooses, when a table comes with none. A penalty's weight is its
# `strength` over the table's rows. One with `least_rows` is tried only on so many rows or more.
candidates:
  - {hidden: [], activation: tanh, ramps: 0, penalty: none}
  - {hidden: [20], activation: tanh, ramps: 0, penalty: l2, strength: 0.5}
  - {hidden: [16, 16], activation: tanh, ramps: 0, penalty: none}
  - {hidden: [32, 16], activation: silu, ramps: 0, penalty: none}
  - {hidden: [16], activation: relu, ramps: 6, penalty: l1, strength: 0.6}
  - {hidden: [24], activation: relu, ramps: 6, penalty: l2, strength: 1}
  - {hidden: [32, 16], activation: relu, ramps: 4, penalty: l2, strength: 0.03}
  - {hidden: [128, 64], activation: relu, ramps: 0, penalty: l2, strength: 0.3, least_rows: 3000}
most_ramps: 120 # in all columns together, so a wide table gets fewer each, or none

# Each candidate is trained on every fold by both of these, so that the choice suits neither kind.
trainers:
  lbfgs: {}
  adam: {learning_rate: 0.003}
folds: 5
max_epochs: 300
most_rows: 20000 # a larger table is sampled
tolerance: 0.01 # the smallest network wins among those this close to the least error
