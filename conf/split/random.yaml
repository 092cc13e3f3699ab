# Fresh random rows for each repeat, with every class in proportion and copies of a row together.
defaults:
  - auto
  - _self_

method: random
