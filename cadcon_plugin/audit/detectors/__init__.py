"""The detectors that come with cadcon."""
