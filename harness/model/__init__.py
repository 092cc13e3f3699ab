"""A trained model: its networks, its preprocessing, its card and its files."""
