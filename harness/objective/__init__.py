"""A network and a loss as a function of one flat parameter vector."""
