---
requires_ansible: ">=2.19.0"
plugin_routing:
  # Each module runs through the action that brings clustergen's host code along.
  modules:
    address_info: {action_plugin: clustergen.slurm.host_code}
    clustergen_host_code: {action_plugin: clustergen.slurm.host_code}
    clustergen_host_info: {action_plugin: clustergen.slurm.host_code}
    clustergen_preflight: {action_plugin: clustergen.slurm.host_code}
    clustergen_receipt: {action_plugin: clustergen.slurm.host_code}
    clustergen_secret_file: {action_plugin: clustergen.slurm.host_code}
    clustergen_validate: {action_plugin: clustergen.slurm.host_code}
    clustergen_webhook: {action_plugin: clustergen.slurm.host_code}
    clustergen_withdraw: {action_plugin: clustergen.slurm.host_code}
    firewall_info: {action_plugin: clustergen.slurm.host_code}
    logrotate_info: {action_plugin: clustergen.slurm.host_code}
    mail_relay_info: {action_plugin: clustergen.slurm.host_code}
    munge_key: {action_plugin: clustergen.slurm.host_code}
    nvidia_driver:
      tombstone:
        removal_version: 0.2.0
        warning_text: Use the role clustergen.slurm.nvidia_driver, and put nvidia_driver_ before each option.
    nvidia_driver_info: {action_plugin: clustergen.slurm.host_code}
    nvidia_kernel_modules: {action_plugin: clustergen.slurm.host_code}
    package_sources: {action_plugin: clustergen.slurm.host_code}
    pam_slurm_adopt: {action_plugin: clustergen.slurm.host_code}
    slurm_accounts: {action_plugin: clustergen.slurm.host_code}
    slurm_backup: {action_plugin: clustergen.slurm.host_code}
    slurm_config_files: {action_plugin: clustergen.slurm.host_code}
    slurm_controller: {action_plugin: clustergen.slurm.host_code}
    slurm_daemon: {action_plugin: clustergen.slurm.host_code}
    slurm_daemon_files: {action_plugin: clustergen.slurm.host_code}
    slurm_job_guard: {action_plugin: clustergen.slurm.host_code}
    slurm_key: {action_plugin: clustergen.slurm.host_code}
    slurm_nodes: {action_plugin: clustergen.slurm.host_code}
    slurm_package_info: {action_plugin: clustergen.slurm.host_code}
    slurm_plugin_check: {action_plugin: clustergen.slurm.host_code}
    slurm_reservations: {action_plugin: clustergen.slurm.host_code}
    slurmdbd_database: {action_plugin: clustergen.slurm.host_code}
    user_expiry: {action_plugin: clustergen.slurm.host_code}
    user_homes: {action_plugin: clustergen.slurm.host_code}
