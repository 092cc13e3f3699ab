# The earliest rows train and the latest test.
defaults:
  - auto
  - _self_

method: time
column: null  # dates or numbers; null takes the rows in the order of the file
