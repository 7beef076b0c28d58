"""The models that compete with the baseline: one class for each kind."""
