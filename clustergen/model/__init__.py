"""What an admin declares: the types, their loader, cross-checks and lowering."""
