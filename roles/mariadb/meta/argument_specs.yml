---
argument_specs:
  main:
    short_description: Runs MariaDB with the settings that slurmdbd asks for
    description: The role slurmdbd creates the database and its account.
    options:
      mariadb_settings:
        type: dict
        description: MariaDB's variables, with sizes in bytes.
      mariadb_may_restart:
        type: bool
        description: If false, the role fails where it would have to restart MariaDB.
      mariadb_listen:
        type: str
        description: Its address. With an empty one, the distribution's setting stays.
