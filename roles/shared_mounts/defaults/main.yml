---
# README.md describes these variables.
shared_mounts_units: {}
