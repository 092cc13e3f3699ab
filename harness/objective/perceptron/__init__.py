"""Closed-form derivatives of a stack of `Linear` layers and common activations."""
