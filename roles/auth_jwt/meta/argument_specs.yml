---
argument_specs:
  main:
    short_description: Gives the hosts one key for auth/jwt
    description: The key is made on one host, unless that has one, and is copied to the others. It is never stored
      on the control machine. Daemons that run on an earlier key are restarted, and jobs run on.
    options:
      auth_jwt_key_host:
        type: str
        description: The host whose key all get.
      auth_jwt_owner:
        type: str
        description: SlurmUser.
