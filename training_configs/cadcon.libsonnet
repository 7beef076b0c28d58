// The config library. A config is a data set, plus a kind of fine-tuning, plus a method:
//
//   local cadcon = import 'cadcon.libsonnet';
//   cadcon.datasets.imdb_human + cadcon.tuning.standard(cadcon.backbones.minilm) + cadcon.methods.cadcon()
local environment = std.extVar('cadcon.environment');

{
  datasets:: import 'lib/datasets.libsonnet',
  backbones:: import 'lib/backbones.libsonnet',
  tuning:: import 'lib/tuning.libsonnet',
  rewrites:: import 'lib/rewrites.libsonnet',
  methods:: import 'lib/methods.libsonnet',

  // An environment variable, or `default` when it is unset or empty.
  env(name, default):: if std.get(environment, name, '') == '' then default else environment[name],

  // An entry of `backbones` by its key, or any other model by its name on the Hub or its folder.
  backbone(name):: std.get($.backbones, name, { name: name, learning_rate: 2e-5 }),

  // The backbone that CADCON_BACKBONE names, if it is set.
  backbone_from_env(default):: $.backbone($.env('CADCON_BACKBONE', default)),

  // The LLM that CADCON_LLM names. It has no default, because a hosted model costs money and gets your texts.
  llm_from_env():: { type: $.env('CADCON_LLM_BACKEND', 'openai'), model: std.extVar('CADCON_LLM') },

  // Tags to name for TNI when a training set is too small to probe.
  function_word_tags:: ['ADP', 'CONJ', 'DET', 'PRON', 'PRT'],
}
