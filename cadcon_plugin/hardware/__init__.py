"""Where to compute, and how memory is kept."""
