"""The blend: one convex model over what its members say of each text. Nothing here loads torch."""
