---
# A sender that is away, or has no key yet, is let in by a later run.
- name: Read the senders' public keys
  ansible.builtin.slurp:
    src: /etc/clustergen/backup-key.pub
  delegate_to: "{{ item }}"
  loop: "{{ backup_keeper_senders }}"
  register: __backup_keeper_keys
  ignore_unreachable: true
  failed_when: false

- name: Let each sender hand its backups in, and do nothing else
  ansible.builtin.lineinfile:
    path: /root/.ssh/authorized_keys
    regexp: " clustergen-backup-of-{{ item.item | regex_escape }}$"
    line: restrict,command="/usr/local/sbin/clustergen-node keep-backup" {{ item.content | b64decode | trim }}
    create: true
    mode: "0600"
    validate: "{{ __clustergen_host_flush }}"
  loop: "{{ __backup_keeper_keys.results | selectattr('content', 'defined') }}"
  loop_control:
    label: "{{ item.item }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: backup_keeper
    digest: "{{ __backup_keeper_digest | default('') }}"
