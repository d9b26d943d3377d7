---
# README.md describes these variables.
open_mpi_compiles: false
