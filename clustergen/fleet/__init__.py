"""Runs the node code on many hosts, and judges what comes back."""
