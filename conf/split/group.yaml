# Rows of one group, such as a patient, stay in one part.
defaults:
  - auto
  - _self_

method: group
column: null  # required
