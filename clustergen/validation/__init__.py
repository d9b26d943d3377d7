"""Compares the hosts with the model: their hardware, cables, services and backups."""
