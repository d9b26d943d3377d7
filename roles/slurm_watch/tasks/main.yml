---
- name: Store the webhook's address
  clustergen.slurm.clustergen_webhook:
    address: "{{ slurm_watch_webhook }}"
    allow_http: "{{ slurm_watch_allow_http }}"
  when: slurm_watch_notifies
  register: __slurm_watch_address

- name: Write the watcher's unit
  ansible.builtin.template:
    src: clustergen-watch.service.j2
    dest: /etc/systemd/system/clustergen-watch.service
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  register: __slurm_watch_unit

- name: Start the watcher
  ansible.builtin.systemd_service:
    name: clustergen-watch
    enabled: true
    state: "{{ 'restarted' if __slurm_watch_is_stale else 'started' }}"
    daemon_reload: true

- name: Remove the address of a webhook that is no longer used
  ansible.builtin.file:
    path: /etc/clustergen/webhook
    state: absent
  when: not slurm_watch_notifies

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: slurm_watch
    digest: "{{ __slurm_watch_digest | default('') }}"
    files: "{{ ['/etc/systemd/system/clustergen-watch.service'] + (['/etc/clustergen/webhook'] if slurm_watch_notifies else []) }}"
    units: [clustergen-watch]
