# Training time comes first, as long as the error is not much worse.
defaults:
  - default
  - _self_

weights: {epr: 0.35, atp: 0.6, urv: 0.05}
