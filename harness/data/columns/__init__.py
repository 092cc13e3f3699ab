"""From cells to typed columns, each with its role."""
