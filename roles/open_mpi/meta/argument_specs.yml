---
argument_specs:
  main:
    short_description: Installs Open MPI, and the PMIx library that Slurm loads
    description: Run it before slurmd starts, which loads PMIx once.
    options:
      open_mpi_compiles:
        type: bool
        description: Also install the headers and a compiler, for mpicc.
