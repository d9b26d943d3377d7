---
- name: Enable the parts of Debian that have the driver
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, apt-components, "-"]
    stdin: "{{ {'components': __nvidia_driver_components, 'dry_run': ansible_check_mode} | to_json }}"
  register: nvidia_driver_components
  changed_when: nvidia_driver_components.stdout is search('"changed":.true')
  check_mode: false

- name: Find the kernel headers
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, kernel-headers]
  register: nvidia_driver_headers
  changed_when: false
  check_mode: false

- name: Install the headers and the driver, which DKMS builds
  ansible.builtin.apt:
    name: "{{ (nvidia_driver_headers.stdout | from_json).packages + __nvidia_driver_packages }}"
    install_recommends: false
    policy_rc_d: 101  # nvidia-persistenced would fail until the module is loaded

- name: Keep nouveau off the cards
  ansible.builtin.copy:
    content: |
      blacklist nouveau
      options nouveau modeset=0
    dest: "{{ __nvidia_driver_files[0] }}"
    mode: "0644"

- name: Keep it out of the initramfs too
  ansible.builtin.command:
    cmd: update-initramfs -u -k all
    removes: /usr/sbin/update-initramfs

- name: Load the driver, or ask for a reboot
  ansible.builtin.command:
    argv: [/usr/local/sbin/clustergen-node, driver, '{"must_work": true}']
  changed_when: false

- name: Keep the GPUs initialised between jobs
  ansible.builtin.systemd_service:
    name: nvidia-persistenced
    state: started
    enabled: true
  when: not ansible_check_mode
