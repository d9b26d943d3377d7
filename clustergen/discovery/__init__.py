"""Turns what the hosts have into a model."""
