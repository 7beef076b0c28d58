// What the comparisons in docs/results.md share.
local cadcon = import '../cadcon.libsonnet';

local sample(size) = { sample: size, balanced: true };
local sampled(sets, size) = {
  [name]: sets[name] + (if std.get(sets[name], 'kind') == 'out_of_domain' then sample(size) else {})
  for name in std.objectFields(sets)
};

{
  // Each out-of-domain set becomes a fixed sample of up to `size` texts, half of each label.
  balanced_samples(size=1000):: { local sets = super.test_sets, test_sets: sampled(sets, size) },

  // The same for one set, of any kind.
  sample_of(name, size):: { test_sets+: { [name]+: sample(size) } },

  // In place of the test sets, rows of the same domains that no test set holds, for choosing between recipes.
  validation_of(names):: {
    test_sets: { [name]: { path: 'catalogue:%s/validation' % name, kind: 'out_of_domain' } for name in names },
  } + $.balanced_samples(),

  minilm:: cadcon.tuning.standard(cadcon.backbones.minilm) + { trainer+: { batch_size: 16, checkpoint_epochs: 100 } },

  // The settings of the sweeps with these names.
  sexism:: cadcon.datasets.sexism_chatgpt + $.minilm + { trainer+: { epochs: 3 } },
  sentiment:: cadcon.datasets.imdb_mixtral + $.minilm + { trainer+: { epochs: 1, batch_size: 8 } }
              + $.balanced_samples(2000) + $.sample_of('yelp', 1000) + $.sample_of('cf_train', 300),
  // Scoring costs more than training here, so the long texts get the smaller samples.
  eight_shot:: cadcon.datasets.imdb_mixtral + cadcon.tuning.prompt(cadcon.backbones.roberta_base)
               + cadcon.tuning.few_shot(8, epochs=10) + $.balanced_samples(600)
               + $.sample_of('test', 150) + $.sample_of('cf_train', 150)
               + $.sample_of('yelp', 300) + $.sample_of('finefood', 300),

  // What TNI's probe finds on IMDb's reviews in sweeps/recipes, with MiniLM-L6.
  imdb_tags:: ['ADP', 'CONJ', 'DET', 'NUM', 'PRON', 'PRT', 'X', '.'],

  // The editor, on texts of any length.
  edits:: cadcon.rewrites.edit({ max_words: null }),

  // A method that tries two learning rates on the first seed.
  method(name, config, rates=[5e-5, 1.5e-4]):: { name: name, config: config, grid: { 'trainer.learning_rate': rates } },

  sweep:: { seeds: [1, 2, 3], keep_models: false, shortcuts: 0 },
}
