---
alertmanager_mail_to: []
alertmanager_relay: {}
alertmanager_mail_password: ''
alertmanager_alert_webhook: ''
alertmanager_allow_http: false
