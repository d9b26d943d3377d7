---
# README.md describes these variables.
{}
