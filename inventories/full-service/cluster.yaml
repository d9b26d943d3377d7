# A small cluster with everything that its users and admins ask for after Slurm itself.
format: 1
name: full-service
slurm:
  version: "24.11"
  auth: slurm                # in place of munge
  state_dir: /srv/slurm      # mounted on both controllers
  full_failover: true        # login1 also takes over the backups, the notices and `apply`
controllers: [head, login1]
login: [login1]

nodes:
  a100: {hosts: "gpu[1-2]", sockets: 2, cores_per_socket: 8, memory: 256G, gpus: {a100: 4}}
partitions:
  gpu: {nodes: [a100], default: true, max_time: 2d}
accounts:
  research: {users: [user1], groups: [researchers]}

directory:
  url: ldaps://ldap.example.org
  base: dc=example,dc=org
  bind_dn: cn=slurm,dc=example,dc=org
  password_env: LDAP_PASSWORD
login_limits: {cpus: 2, memory: 8G}
rest_api: true

mpi: true
private_tmp: true
mounts:
  /data: nas.example.org:/tank/data
containers:
  podman: true
  apptainer: true            # Debian has no package, so it comes from the site's repository
  image: /data/images/pytorch.sif
packages:
  repositories:
    site: {url: "https://mirror.example.org/site", suite: ./}

reservations:
  patching: {maintenance: true, start: 2030-01-06 06:00, duration: 2h, repeat: weekly, nodes: gpu2}

monitoring:
  sampler: true
  prometheus: login1
  dcgm_port: 9400
  grafana_dashboard: true
  alerts: {mail_to: admins@example.org, webhook_env: ALERT_WEBHOOK}
notices:
  mail:
    relay: smtp.example.org
    port: 587
    sender: slurm@example.org
    user: slurm
    password_env: SMTP_PASSWORD
backup:
  copy_to: backup@vault.example.org:/srv/slurm
  # Replace it with your own, from `age-keygen`. Nobody has this one's private key.
  encrypt_to: age1s2jn0mn4qnqelaq7vu6m9htk80zpud7hjw72nvyw2azlvenv3f5spe60tr
