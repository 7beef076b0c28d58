// A fact about a config's data, from its hidden field `task`, which datasets.libsonnet describes.
function(config, key, default=null) std.get(std.get(config, 'task', {}), key, default)
