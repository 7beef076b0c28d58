"""Choosing the data, the backbone and the settings for a user's file, with no download."""
