---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Find out whether a driver that fits is loaded
  clustergen.slurm.nvidia_driver_info:
    wanted: "{{ __nvidia_driver_wanted }}"
    may_install: "{{ __nvidia_driver_may_install }}"
  register: __nvidia_driver

# A driver of the site's own is left alone, unless a version is asked for.
- name: Install the driver, and what goes with it
  when: __nvidia_driver.is_managed
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options | combine({'allow_downgrade': true, 'allow_change_held_packages': true}) }}"
    ansible.builtin.dnf: {allow_downgrade: true, allowerasing: true, install_weak_deps: false}
    ansible.builtin.copy: {validate: "{{ __clustergen_host_flush }}"}
  block:
    - name: Check that no job runs on the node
      clustergen.slurm.slurm_job_guard:
        step: installing the driver
        accept_job_loss: "{{ clustergen_accept_job_loss }}"
      when: __nvidia_driver.must_install and not ansible_check_mode

    # NVIDIA's own repository, or a mirror of it, is among those that the role slurm_base adds.
    - name: Add Debian's non-free components, which have the driver
      clustergen.slurm.package_sources:
        non_free: true
      when: __nvidia_driver.must_install or nvidia_driver_cuda is truthy

    - name: Refresh the package lists
      ansible.builtin.command:
        argv: "{{ __nvidia_driver_refresh }}"
      when: __nvidia_driver.must_install
      changed_when: false
      failed_when: false  # one dead repository must not stop the play

    # clustergen/host/system/distributions has their names, as preflight chooses among them too.
    - name: Choose the packages of the driver, the kernel's headers, Fabric Manager and CUDA
      clustergen.slurm.nvidia_driver_info:
        about: choice
        wanted: "{{ __nvidia_driver_wanted }}"
      register: __nvidia_driver_choice

    - name: Prepare for another driver
      when: __nvidia_driver.must_install
      block:
        - name: Release the holds on the driver that goes
          ansible.builtin.command:
            argv: "{{ __nvidia_driver_release + __nvidia_driver_choice.holds_to_release }}"
          when: __nvidia_driver_choice.holds_to_release is truthy
          changed_when: true

        - name: Note the change, so that it is finished after an interruption
          clustergen.slurm.nvidia_kernel_modules:
            state: changing
            version: "{{ __nvidia_driver_choice.version }}"

        - name: Have apt take the driver's other packages at the same version
          ansible.builtin.copy:
            dest: /etc/apt/preferences.d/clustergen-nvidia
            content: |
              Package: *nvidia* libcuda* cuda-drivers* libnvcuvid* libnvoptix* libnvsdm*
              Pin: version {{ __nvidia_driver_choice.version }}-*
              Pin-Priority: 1001
            mode: "0644"
          when: ansible_facts.pkg_mgr == 'apt'

        - name: Make the folder of the modules' settings
          ansible.builtin.file:
            path: /etc/modprobe.d
            state: directory
            mode: "0755"

        - name: Keep nouveau from loading
          ansible.builtin.copy:
            dest: "{{ __nvidia_driver_nouveau }}"
            content: "blacklist nouveau\noptions nouveau modeset=0\n"
            mode: "0644"

    - name: Remove the Fabric Manager of another branch, which has the same files
      ansible.builtin.package:
        name: "{{ __nvidia_driver_choice.other_fabric_managers }}"
        state: absent
      environment: "{{ __clustergen_host_install_environment }}"
      when: __nvidia_driver_choice.other_fabric_managers is truthy

    - name: Install the packages
      ansible.builtin.package:
        name: "{{ __nvidia_driver_packages }}"
      environment: "{{ __clustergen_host_install_environment }}"
      when: __nvidia_driver_packages is truthy
      register: __nvidia_driver_install
      until: __nvidia_driver_install.msg | default('') is not search('(Failed|Unable) to fetch|Error downloading|Failed to download')
      retries: 2
      delay: 10
      # The task that checks the modules tells a compiler's error from any other.
      ignore_errors: "{{ __nvidia_driver.must_install }}"

    # Debian lets both kinds be installed, and either may then load.
    - name: Remove the other kind of modules
      ansible.builtin.package:
        name: "{{ __nvidia_driver_choice.other_modules }}"
        state: absent
      environment: "{{ __clustergen_host_install_environment }}"
      when: __nvidia_driver_choice.other_modules is truthy and __nvidia_driver_install is not failed

    - name: Read what is installed now
      clustergen.slurm.nvidia_driver_info:
        about: installed
        wanted: "{{ __nvidia_driver_wanted }}"
        version: "{{ __nvidia_driver_choice.version }}"
      register: __nvidia_driver_there

    # An unattended upgrade would replace the libraries under the loaded module.
    - name: Hold the driver's packages, and put back the site's holds that apt has lifted
      ansible.builtin.command:
        argv: "{{ __nvidia_driver_hold + __nvidia_driver_to_hold }}"
      when: __nvidia_driver_to_hold is truthy
      changed_when: true

    - name: Load the new driver
      when: __nvidia_driver.must_install
      block:
        - name: Check that the running kernel has the modules
          clustergen.slurm.nvidia_kernel_modules:
            state: built
            signed: "{{ __nvidia_driver_choice.is_signed }}"
            complaint: "{{ __nvidia_driver_complaint if __nvidia_driver_install is failed else '' }}"

        - name: Rebuild the initramfs, which would load nouveau
          ansible.builtin.command:
            argv: "{{ __nvidia_driver_initramfs }}"
            removes: "{{ __nvidia_driver_initramfs[0] }}"

        - name: Reload the modules, unless a job runs
          clustergen.slurm.nvidia_kernel_modules:
            state: reloaded
            wanted: "{{ __nvidia_driver_wanted }}"
            may_reboot: "{{ nvidia_driver_reboot | bool and __nvidia_driver_may_reboot }}"
            accept_job_loss: "{{ clustergen_accept_job_loss }}"
          register: __nvidia_driver_reload

        - name: Reboot the node, as the new modules did not load
          ansible.builtin.reboot:
            reboot_timeout: 1800
          when: __nvidia_driver_reload.reboot

    - name: Check that the driver runs, and sees a GPU
      clustergen.slurm.nvidia_kernel_modules:
        state: running
        wanted: "{{ __nvidia_driver_wanted }}"
      when: __nvidia_driver.must_install or __nvidia_driver.is_unfinished

    # Ubuntu's unit turns persistence mode off, and runs only while udev wants it.
    - name: Turn persistence mode on
      when: __nvidia_driver_there.start_without_persistence is truthy
      block:
        - name: Make the folder of nvidia-persistenced's drop-in
          ansible.builtin.file:
            path: "{{ __nvidia_driver_drop_in | dirname }}"
            state: directory
            mode: "0755"

        - name: Write the drop-in for nvidia-persistenced.service
          ansible.builtin.copy:
            dest: "{{ __nvidia_driver_drop_in }}"
            content: |
              # Written by clustergen. Without persistence mode, NVML can take 30 s to start.
              [Unit]
              StopWhenUnneeded=false

              [Service]
              ExecStart=
              {{ __nvidia_driver_there.start_without_persistence | replace('--no-persistence-mode', '--persistence-mode') }}

              [Install]
              WantedBy=multi-user.target
            mode: "0644"
          register: __nvidia_driver_persistence

    - name: Remove a drop-in that the new unit does not need
      ansible.builtin.file:
        path: "{{ __nvidia_driver_drop_in }}"
        state: absent
      when: __nvidia_driver_there.start_without_persistence is falsy

    - name: Load ib_umad, through which nvlsm sets up NVLink 5
      when: __nvidia_driver_there.has_nvlink_5
      block:
        - name: Load ib_umad at every boot
          ansible.builtin.copy:
            dest: "{{ __nvidia_driver_nvlsm }}"
            content: "ib_umad\n"
            mode: "0644"

        - name: Load ib_umad now
          ansible.builtin.command: modprobe ib_umad
          changed_when: false

- name: Start nvidia-persistenced, and Fabric Manager on a node with NVSwitch
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    state: "{{ 'restarted' if item == 'nvidia-persistenced' and __nvidia_driver_persistence is changed else 'started' }}"
    daemon_reload: true
  loop: "{{ __nvidia_driver_there.units | default([]) }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: nvidia_driver
    digest: "{{ __nvidia_driver_digest | default('') }}"
    files: ["{{ __nvidia_driver_nouveau }}", "{{ __nvidia_driver_drop_in }}", "{{ __nvidia_driver_nvlsm }}"]
    packages: "{{ __nvidia_driver_there.packages | default([]) }}"
    units: "{{ __nvidia_driver_there.units | default([]) }}"
  register: __nvidia_driver_receipt

- name: Restart a running slurmd, whose unit makes the device files and MIG instances again  # noqa: command-instead-of-module
  ansible.builtin.command: systemctl try-restart slurmd
  when: __nvidia_driver.must_install
  changed_when: true
  failed_when: false  # a new node has no slurmd yet
