"""Runs past jobs through a real slurmctld under two models, and compares how long they wait."""
