"""From an existing cluster's files to a model that means the same."""
