---
argument_specs:
  main:
    short_description: Takes users and groups from an LDAP directory, over TLS
    description: It adds the domain clustergen to SSSD. Homes are not made.
    options:
      sssd_urls:
        type: list
        elements: str
        required: true
        description: The servers. ldap:// uses STARTTLS.
      sssd_base:
        type: str
        required: true
        description: Where users and groups are searched.
      sssd_ca:
        type: str
        description: The authority's certificate, in PEM. Without it, the system's are trusted.
      sssd_bind_dn:
        type: str
        description: Who searches. Without it, the search is anonymous.
      sssd_directory_password:
        type: str
        description: That one's password. It is a secret.
      sssd_schema:
        type: str
        description: SSSD's ldap_schema.
      sssd_id_mapping:
        type: bool
        description: With the schema ad, whether UIDs come from the SIDs, and not from uidNumber.
      sssd_homes:
        type: str
        description: With the schema ad, the folder of the homes of users for whom the directory has none.
      sssd_members_only:
        type: bool
        description: Only the admins, `sssd_users` and `sssd_groups` can log in. Otherwise everyone under the base can.
      sssd_users:
        type: list
        elements: str
        description: The users who can log in.
      sssd_groups:
        type: list
        elements: str
        description: The groups whose members can log in.
      sssd_admins:
        type: list
        elements: str
        description: They can log in everywhere, as can the user who runs the play and the members of sudo and wheel.
      sssd_admin_groups:
        type: list
        elements: str
        description: More groups whose members can log in everywhere.
      sssd_admin_only_hosts:
        type: list
        elements: str
        description: The hosts of the inventory on which only the admins can log in.
