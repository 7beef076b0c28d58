// Helpers for any config: local cadcon = import 'cadcon.libsonnet';
local environment = std.extVar('cadcon.environment');

{
  // An environment variable, or `default` when it is unset or empty.
  env(name, default):: if std.get(environment, name, '') == '' then default else environment[name],

  // Tags to name for TNI when a training set is too small to probe.
  function_word_tags:: ['ADP', 'CONJ', 'DET', 'PRON', 'PRT'],
}
