# The quickest of those whose error is not much worse: half the time is worth 19% more error,
# and a tenth of it 79%.
defaults:
  - default
  - _self_

weights: {epr: 0.79, atp: 0.2, urv: 0.01}
