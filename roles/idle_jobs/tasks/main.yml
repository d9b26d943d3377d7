---
- name: Write the unit that watches for idle jobs
  ansible.builtin.template:
    src: clustergen-idle-jobs.service.j2
    dest: /etc/systemd/system/clustergen-idle-jobs.service
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  register: __idle_jobs_unit

- name: Watch for idle jobs
  ansible.builtin.systemd_service:
    name: clustergen-idle-jobs
    enabled: true
    state: "{{ 'restarted' if __idle_jobs_is_stale else 'started' }}"
    daemon_reload: true

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: idle_jobs
    digest: "{{ __idle_jobs_digest | default('') }}"
    files: [/etc/systemd/system/clustergen-idle-jobs.service]
    units: [clustergen-idle-jobs]
