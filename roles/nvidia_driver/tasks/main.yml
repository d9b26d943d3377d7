---
- name: Install the NVIDIA driver, unless one that fits is loaded
  clustergen.slurm.nvidia_driver: &driver
    version: "{{ nvidia_driver_version or omit }}"
    modules: "{{ nvidia_driver_modules or omit }}"
    new_modules: "{{ nvidia_driver_new_modules }}"
    cuda: "{{ nvidia_driver_cuda or omit }}"
    fabric_manager: "{{ nvidia_driver_fabric_manager }}"
    first_branch: "{{ nvidia_driver_first_branch or omit }}"
    last_branch: "{{ nvidia_driver_last_branch or omit }}"
    may_install: "{{ __nvidia_driver_may_install }}"
    may_reboot: "{{ nvidia_driver_reboot | bool and __nvidia_driver_may_reboot }}"
    accept_job_loss: "{{ clustergen_accept_job_loss | default(false) }}"
    digest: "{{ __nvidia_driver_digest | default('') }}"
  register: __nvidia_driver_result

- name: Reboot the node, as the new modules did not load
  ansible.builtin.reboot:
    reboot_timeout: 1800
  when: __nvidia_driver_result.reboot

- name: Check that the driver runs after the reboot
  clustergen.slurm.nvidia_driver:
    <<: *driver
    rebooted: true
  when: __nvidia_driver_result.reboot
