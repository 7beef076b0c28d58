"""Writing files whole, the user's cache, and the files that make a run folder."""
