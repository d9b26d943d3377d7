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
