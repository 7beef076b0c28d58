"""Adding rewrites to a user's table."""
