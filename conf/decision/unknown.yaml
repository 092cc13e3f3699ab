# No preference: the mix of algorithms whose worst criterion is best.
defaults:
  - default
  - _self_

weights: null
