"""A study checked against its table, its tensors or its problem."""
