# Error decides: ten times the time weighs only as much as 1% more error.
defaults:
  - default
  - _self_

weights: {epr: 0.995, atp: 0.004, urv: 0.001}
