"""What `cadcon init` does: from a labelled file to a config, and a sweep, that run as they stand."""
