"""What the model asks of the roles that every cluster has. The optional ones are in services/."""
