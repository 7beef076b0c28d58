"""Words with their offsets, and their parts of speech."""
