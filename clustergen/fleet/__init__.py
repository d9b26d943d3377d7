"""Runs the host code on many hosts over SSH, and brings back what it answers."""
