# A column says train, selection (or validation) or test in each row.
defaults:
  - random
  - _self_

method: given
column: null  # required
