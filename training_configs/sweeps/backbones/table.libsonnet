// sweeps/sentiment with a larger backbone, in bf16 where the hardware has it.
// Its out-of-domain tests are the same, and its own test is smaller.
local cadcon = import '../../cadcon.libsonnet';
local comparison = import '../comparison.libsonnet';
local methods = cadcon.methods;

local tni = { non_causal_tags: comparison.imdb_tags };

function(backbone)
  local imdb = cadcon.datasets.imdb_mixtral + cadcon.tuning.standard(backbone)
               + { trainer+: { epochs: 1, checkpoint_epochs: 100, mixed_precision: 'fastest' } }
               + comparison.balanced_samples(2000) + comparison.sample_of('yelp', 1000)
               + comparison.sample_of('test', 150) + { test_sets+: { cf_train:: null } };
  comparison.sweep + {
    baseline: 'LLM-CAD',
    methods: [
      { name: 'LLM-CAD', config: imdb + methods.cad() },
      { name: 'CADCon as published', config: imdb + methods.cadcon(0.9, tni, { hinge: 'batch' }) },
      { name: 'plain', config: imdb + methods.plain() },
      // The triplet's early gradients stay in Adam's second moments, and shorten its later steps. Do short steps suffice?
      { name: 'LLM-CAD, a third of the rate', config: imdb + { trainer+: { learning_rate: backbone.learning_rate / 3 } } },
      { name: 'recommended', config: imdb + methods.recommended() },
    ],
  }
