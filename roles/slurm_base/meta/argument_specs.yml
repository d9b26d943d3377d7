---
argument_specs:
  main:
    short_description: Installs what every host of a Slurm cluster needs
    description: That is the service users with the same UIDs everywhere, the site's repositories, Slurm's
      commands, and the code that clustergen's services run. Put it before the other roles.
    options:
      slurm_base_users:
        type: dict
        description: The service users, each with its UID and GID.
      slurm_base_repositories:
        type: list
        elements: dict
        description: The site's repositories, each with `name`, `url` and optionally `suite`, `components`
          and the text of its `key`.
      slurm_base_package_folder:
        type: str
        description: A folder that `clustergen build-slurm` left on the control machine. It is copied to
          /usr/local/share/clustergen/slurm-packages, which `slurm_base_repositories` can then name by a file URL.
