---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Install Open MPI and PMIx
  ansible.builtin.package:
    name: "{{ __open_mpi_packages }}"
  when: __open_mpi_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Install what mpicc needs
  ansible.builtin.package:
    name: "{{ __open_mpi_compiler_packages }}"
  when: open_mpi_compiles and __open_mpi_compiler_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: open_mpi
    digest: "{{ __open_mpi_digest | default('') }}"
    packages: "{{ __open_mpi_packages }}"
