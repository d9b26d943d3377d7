---
# A user that exists is left as it is.
__local_users_missing: "{{ local_users_uids | reject('in', __local_users_getent.stdout_lines | map('split', ':') | map('first')) }}"
__local_users_keys: "{{ dict(local_users_uids | product([[]])) | combine(local_users_ssh_keys) }}"
