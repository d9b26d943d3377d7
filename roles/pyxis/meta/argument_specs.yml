---
argument_specs:
  main:
    short_description: Configures a site's own enroot and pyxis
    description: Both must be installed.
    options:
      pyxis_plugin:
        type: str
        required: true
        description: The path of spank_pyxis.so.
