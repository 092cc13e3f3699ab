# Error decides; time and memory only separate algorithms that are about as accurate.
defaults:
  - default
  - _self_

weights: {epr: 0.96, atp: 0.03, urv: 0.01}
