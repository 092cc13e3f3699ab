"""Between typed columns and a network's inputs and outputs."""
