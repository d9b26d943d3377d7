---
__backup_sender_key: /etc/clustergen/backup-key
__backup_sender_drop_in: /etc/systemd/system/clustergen-backup.service.d/second-copy.conf
