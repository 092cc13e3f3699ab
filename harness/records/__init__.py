"""Runs, and the files that hold them."""
