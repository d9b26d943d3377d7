---
backup_copy_to: ''
backup_copy_recipients: []
