---
argument_specs:
  main:
    short_description: Stores the password with which the controllers log in to the mail relay
    description: The relay and the user are `mail` in `slurm_config_services`.
    options:
      mail_login_mail_password:
        type: str
        required: true
        description: The password. It is a secret.
      mail_login_owner:
        type: str
        description: SlurmUser, as whom slurmctld sends mail.
