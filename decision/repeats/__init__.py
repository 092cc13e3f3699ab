"""Repeated measurements: their summaries, and how far they support a decision."""
