---
mariadb_settings:
  innodb_buffer_pool_size: 4294967296
  innodb_lock_wait_timeout: 900
  max_allowed_packet: 16777216
mariadb_may_restart: true
mariadb_listen: 127.0.0.1
