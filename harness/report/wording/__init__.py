"""A verdict in plain sentences."""
