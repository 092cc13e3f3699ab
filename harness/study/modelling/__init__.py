"""Choosing a study's network beforehand, and training and examining its model afterwards."""
