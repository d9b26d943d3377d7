"""Keeps the history of the cards and the nodes, and repairs the nodes that have failed."""
