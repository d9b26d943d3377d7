"""What `apply` changes on a host beside its roles: routine steps, withdrawal and retirement."""
