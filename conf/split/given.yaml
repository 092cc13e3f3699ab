# A column says train, selection (or validation) or test in each row.
defaults:
  - auto
  - _self_

method: given
column: null  # required
