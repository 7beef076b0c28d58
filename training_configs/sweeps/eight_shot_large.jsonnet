// Three rows of the paper's Table 3 with its own backbone and Mixtral's rewrites, cut down to what a CPU can run.
local cadcon = import '../cadcon.libsonnet';
local comparison = import 'comparison.libsonnet';
local methods = cadcon.methods;

local imdb = cadcon.datasets.imdb_mixtral + { task+: { max_length: 128 } }
             + cadcon.tuning.prompt(cadcon.backbones.roberta_large) + cadcon.tuning.few_shot(8, epochs=3)
             // Half a batch at a time, for less memory.
             + { trainer+: { batch_size: 4, gradient_accumulation_steps: 2 } }
             + { test_sets: std.mergePatch(super.test_sets, { test: null, cf_train: null }) } + comparison.balanced_samples(300)
             + comparison.sample_of('yelp', 100) + comparison.sample_of('finefood', 100);

comparison.sweep + {
  baseline: 'LLM-CAD',
  methods: [
    { name: 'plain', config: imdb + methods.plain() },
    { name: 'LLM-CAD', config: imdb + methods.cad() },
    { name: 'CADCon', config: imdb + methods.cadcon(settings={ tagger: 'nltk' }) },
  ],
}
