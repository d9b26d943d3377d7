---
- name: Write job_container.conf
  ansible.builtin.template:
    src: job_container.conf.j2
    dest: /etc/slurm/job_container.conf
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: private_tmp
    digest: "{{ __private_tmp_digest | default('') }}"
    files: [/etc/slurm/job_container.conf]
