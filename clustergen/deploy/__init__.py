"""Carries a model out on its hosts."""
