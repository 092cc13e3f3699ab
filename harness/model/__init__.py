"""A trained network with its preprocessing, and its files."""
