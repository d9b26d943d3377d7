# A node with more memory to a CPU makes memory cheaper for everyone.
after:
  nodes: {hopper: {hosts: h1, sockets: 2, cores_per_socket: 12, memory: 1T, gpus: {h100: 4}}}
  partitions: {main: {nodes: [gpu, hopper]}}
in_detail: true
plan:
  steps:
    - reconfigure | add h1
    - 'reconfigure | partition main: gains h1'
    - 'reconfigure | partition main: DefCpuPerGPU 8 -> 6'
    - 'reconfigure | partition main: TRESBillingWeights Mem 0.526478G -> 0.024671G, adds GRES/gpu:h100=8'
    - 'reconfigure | slurm.conf: AccountingStorageTRES adds gres/gpu:h100'
    - 'reconfigure | slurm.conf: JobSubmitPlugins unset -> lua'
    - 'reboot | h1: install the NVIDIA driver, which may need a reboot'
    - 'install | h1: set up clustergen''s code and Slurm''s commands'
    - 'install | h1: set up Slurm''s files'
    - 'install | h1: set up munge'
    - 'install | h1: set up slurmd'
    - 'install | h1: set up pam_slurm_adopt'
    - 'install | h1: set up the rotation of logs'
  actions:
    munge: {install: h1}
    node_login: {install: h1}
    nvidia_driver: {install: h1}
    slurm_base: {install: h1}
    slurm_config: {reconfigure: 'g[1-2]', install: h1, write: head}
    slurm_logs: {install: h1}
    slurmctld: {reconfigure: head}
    slurmd: {install: h1}
  controller: reconfigure
  preflight: h1
  warnings: [price-changes]
  steps_name:
    - nodes: [h1]
    - {}
    - {}
    - {}
    - {}
    - {}
    - nodes: [h1]
    - nodes: [h1]
    - nodes: [h1]
    - nodes: [h1]
    - nodes: [h1]
    - nodes: [h1]
    - nodes: [h1]
  says:
    - ' | what jobs in partition main cost in fair-share changes: Mem 0.526478G -> 0.024671G | if that is not meant, state the old prices under partitions.main.billing'
