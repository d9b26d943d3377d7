---
- name: Make the folders of the settings
  ansible.builtin.file:
    path: "{{ item | dirname }}"
    state: directory
    mode: "0755"
  loop: "{{ __pyxis_files }}"

- name: Make the folder for imported images, in which only pyxis can make a user's folder
  ansible.builtin.file:
    path: /var/cache/pyxis
    state: directory
    mode: "0755"

- name: Write the settings of pyxis and enroot
  ansible.builtin.template:
    src: "{{ item | basename }}.j2"
    dest: "{{ item }}"
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  loop: "{{ __pyxis_files }}"

- name: Have plugstack.conf include its folder
  ansible.builtin.lineinfile:
    path: /etc/slurm/plugstack.conf
    regexp: ^\s*include\s+/etc/slurm/plugstack\.conf\.d/\*
    line: include /etc/slurm/plugstack.conf.d/*.conf
    create: true
    mode: "0644"
    backup: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: pyxis
    digest: "{{ __pyxis_digest | default('') }}"
    files: "{{ __pyxis_files }}"
