"""The models that become members of the blend: one class for each kind."""
