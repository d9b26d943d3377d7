---
backup_sender_port: 22
backup_sender_recipients: []
backup_sender_admins: []
