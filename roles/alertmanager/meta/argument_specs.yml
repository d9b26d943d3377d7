---
argument_specs:
  main:
    short_description: Runs Alertmanager on loopback, and delivers alerts by mail or to a webhook
    description: Run it on the Prometheus host, and set `prometheus_alerting`.
    options:
      alertmanager_mail_to:
        type: list
        elements: str
        description: Who gets mail.
      alertmanager_relay:
        type: dict
        description: For mail. It has relay, port and sender, and may have user, ca_file and verify_certificate.
      alertmanager_mail_password:
        type: str
        description: That user's password. It is a secret.
      alertmanager_alert_webhook:
        type: str
        description: A URL that takes Alertmanager's JSON. It is a secret.
      alertmanager_allow_http:
        type: bool
        description: The webhook may be an http URL of another host.
