# From 24.11 a reconfigure takes a new node.
after: {nodes: {gpu: {hosts: "g[1-3]"}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
in_detail: true
plan:
  steps:
    - reconfigure | add g3
    - 'reconfigure | partition main: gains g3'
    - 'reboot | g3: install the NVIDIA driver, which may need a reboot'
    - 'install | g3: set up clustergen''s code and Slurm''s commands'
    - 'install | g3: set up Slurm''s files'
    - 'install | g3: set up munge'
    - 'install | g3: set up slurmd'
    - 'install | g3: set up pam_slurm_adopt'
    - 'install | g3: set up the rotation of logs'
  actions:
    munge: {install: g3}
    node_login: {install: g3}
    nvidia_driver: {install: g3}
    slurm_base: {install: g3}
    slurm_config: {reconfigure: 'g[1-2]', install: g3, write: head}
    slurm_logs: {install: g3}
    slurmctld: {reconfigure: head}
    slurmd: {install: g3}
  controller: reconfigure
  preflight: g3
  steps_name:
    - nodes: [g3]
    - {}
    - nodes: [g3]
    - nodes: [g3]
    - nodes: [g3]
    - nodes: [g3]
    - nodes: [g3]
    - nodes: [g3]
    - nodes: [g3]
