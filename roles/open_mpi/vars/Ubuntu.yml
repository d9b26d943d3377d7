---
# Slurm loads libpmix.so, and only the -dev package has that name.
__open_mpi_packages: [openmpi-bin, libpmix-dev]
__open_mpi_compiler_packages: [libopenmpi-dev, gcc, libc6-dev]
