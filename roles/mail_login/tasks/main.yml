---
- name: Store the mail relay's password
  clustergen.slurm.clustergen_secret_file:
    path: /etc/clustergen/mail-password
    text: "@mail_password@"
    secrets: {mail_password: "{{ mail_login_mail_password }}"}
    owner: "{{ mail_login_owner }}"

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: mail_login
    digest: "{{ __mail_login_digest | default('') }}"
    files: [/etc/clustergen/mail-password]
