---
# With EPEL. tests/packaging/el-9.yaml has the origin of each name.
__open_mpi_packages: [openmpi, pmix]
__open_mpi_compiler_packages: [openmpi-devel, gcc]
