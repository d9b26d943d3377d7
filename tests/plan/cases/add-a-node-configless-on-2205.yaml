# A configless slurmd cannot start while slurmctld is stopped.
before: {slurm: {version: "22.05", configless: true}}
after: {nodes: {gpu: {hosts: "g[1-3]"}}}
observed:
  jobs: [{id: 1, "on": g1, gpus: 4}, {id: 2, "on": g2}]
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
    - 'restart | g[1-2]: stop slurmd, and start it once slurmctld runs on the new files'
  actions:
    munge: {install: g3}
    node_login: {install: g3}
    nvidia_driver: {install: g3}
    slurm_base: {install: g3}
    slurm_config: {write: 'g[1-2],head', install: g3}
    slurm_logs: {install: g3}
    slurmctld: {restart: head}
    slurmd: {stop-and-start: 'g[1-2]', install: g3}
  controller: restart
  preflight: g[1-3]
