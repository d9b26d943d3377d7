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

# A task cannot open the shared memory that PMIx 5 makes inside slurmstepd, and MPI_Init then fails.
- name: Have PMIx keep a job's data without shared memory
  ansible.builtin.lineinfile:
    path: /etc/slurm/mpi.conf
    line: PMIxEnv=PMIX_MCA_gds=hash
    insertbefore: BOF  # a later PMIxEnv of the site's wins
    create: true
    mode: "0644"
    backup: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: open_mpi
    digest: "{{ __open_mpi_digest | default('') }}"
    files: [/etc/slurm/mpi.conf]
    packages: "{{ __open_mpi_packages }}"
