"""From a user's table to the arrays that a network trains on.

source -> RawTable (cells as saved) -> Table (typed) -> Split -> Encoder (arrays)
"""
