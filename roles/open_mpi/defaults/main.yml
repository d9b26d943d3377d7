---
open_mpi_compiles: false
