---
__open_mpi_packages: [openmpi, pmix]
__open_mpi_compiler_packages: [openmpi-devel, gcc]
