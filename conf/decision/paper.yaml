# Romanuke's rules from end to end, with the weight ranges of default_weights.paper.
defaults:
  - default
  - _self_

standardize: max
