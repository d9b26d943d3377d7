---
namespace: clustergen
name: slurm
version: 0.2.0
description: Roles that stand up a Slurm GPU cluster, and change it without losing a job
readme: README.md
authors: [The clustergen project]
tags: [infrastructure, linux, slurm, hpc, nvidia]
# The playbooks need the inventory that `clustergen render` writes, and come with it.
build_ignore:
  - ".*"
  - "*.egg-info"
  - "*.tar.gz"
  - benchmarks
  - build
  - dist
  - inventories
  - playbooks
  - pyproject.toml
  - scripts
  - tests
