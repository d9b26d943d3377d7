---
- name: Load this distribution's names
  ansible.builtin.include_vars: "{{ __clustergen_host.distribution }}.yml"

- name: Refuse a webhook that would cross the network in clear text
  ansible.builtin.fail:
    msg: The alerts' webhook is an http URL of another host. Use https, or set alertmanager_allow_http.
  when: __alertmanager_posts_in_clear and not alertmanager_allow_http

# Alertmanager either insists on STARTTLS or never uses it.
- name: Ask the mail relay whether it offers STARTTLS
  clustergen.slurm.mail_relay_info:
    relay: "{{ alertmanager_relay.relay }}"
    port: "{{ alertmanager_relay.port }}"
  when: alertmanager_mail_to is truthy and alertmanager_relay.port != 465 and not __alertmanager_verifies
  register: __alertmanager_offer

- name: Make the folder of Alertmanager's drop-in
  ansible.builtin.file:
    path: /etc/systemd/system/prometheus-alertmanager.service.d
    state: directory
    mode: "0755"

# It comes before the package, whose own unit listens on every address.
- name: Write the drop-in for prometheus-alertmanager.service
  ansible.builtin.template:
    src: clustergen.conf.j2
    dest: /etc/systemd/system/prometheus-alertmanager.service.d/clustergen.conf
    mode: "0644"
    backup: true
    follow: true
    validate: "{{ __clustergen_host_flush }}"
  register: __alertmanager_unit

- name: Install Alertmanager
  ansible.builtin.package:
    name: "{{ __alertmanager_packages }}"
  when: __alertmanager_packages is not subset(__clustergen_host_packages)
  module_defaults:
    ansible.builtin.apt: "{{ __clustergen_host_apt_options }}"
  environment: "{{ __clustergen_host_install_environment }}"

- name: Write Alertmanager's receivers
  clustergen.slurm.clustergen_secret_file:
    path: /etc/prometheus/clustergen-alertmanager.yml
    text: "{{ __alertmanager_settings | to_nice_json }}"
    secrets:
      alert_webhook: "{{ alertmanager_alert_webhook }}"
      mail_password: "{{ alertmanager_mail_password }}"
    owner: prometheus
    json: true
  register: __alertmanager_receivers

- name: Start Alertmanager
  ansible.builtin.systemd_service:
    name: prometheus-alertmanager
    enabled: true
    state: "{{ 'restarted' if __alertmanager_is_stale else 'started' }}"
    daemon_reload: true

- name: Wait until Alertmanager listens
  ansible.builtin.wait_for:
    port: 9093
    timeout: 60
  when: not ansible_check_mode

- name: Leave a receipt for `clustergen plan`
  clustergen.slurm.clustergen_receipt:
    role: alertmanager
    digest: "{{ __alertmanager_digest | default('') }}"
    files: [/etc/prometheus/clustergen-alertmanager.yml, /etc/systemd/system/prometheus-alertmanager.service.d/clustergen.conf]
    packages: "{{ __alertmanager_packages }}"
    units: [prometheus-alertmanager]
