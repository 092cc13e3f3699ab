# No preference: the mix of algorithms whose largest ratio to the best is least.
defaults:
  - default
  - _self_

weights: null
