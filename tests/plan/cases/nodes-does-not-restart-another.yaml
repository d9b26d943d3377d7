# The change is refused.
before: {slurm: {version: "22.05"}}
after: {nodes: {gpu: {hosts: "g[1-3]"}}}
options: {nodes: g3}
in_detail: true
plan:
  steps:
    - restart | add g3
    - 'reconfigure | partition main: gains g3'
    - 'reboot | g3: install the NVIDIA driver, which may need a reboot'
    - 'install | g3: set up clustergen''s code and Slurm''s commands'
    - 'install | g3: set up Slurm''s files'
    - 'install | g3: set up munge'
    - 'install | g3: set up slurmd'
    - 'install | g3: set up pam_slurm_adopt'
    - 'install | g3: set up the rotation of logs'
    - 'restart | g[1-2]: restart slurmd while slurmctld is stopped'
  actions:
    munge: {install: g3}
    node_login: {install: g3}
    nvidia_driver: {install: g3}
    slurm_base: {install: g3}
    slurm_config: {write: 'g[1-2],head', install: g3}
    slurm_logs: {install: g3}
    slurmctld: {restart: head}
    slurmd: {restart-paused: 'g[1-2]', install: g3}
  controller: restart
  preflight: g3
  refused: [outside-nodes]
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
    - nodes: [g1, g2]
  says:
    - g1,g2 | this change has to drain or restart these nodes, and --nodes leaves them out | apply it without --nodes, or add them to --nodes
  orders:
    controller: {keeps_state: false}
