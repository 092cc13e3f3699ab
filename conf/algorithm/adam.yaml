_target_: harness.algorithms.adam.Adam
schedule: plateau
search: # tried on each repeat, unless the setting is given
  learning_rate: [0.0003, 0.001, 0.003, 0.01, 0.03, 0.1]
