"""Training methods over settings and seeds."""
