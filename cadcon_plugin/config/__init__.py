"""From a Jsonnet file to checked objects."""
