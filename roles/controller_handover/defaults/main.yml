---
# README.md describes the variables of this role, all of which are required.
{}
