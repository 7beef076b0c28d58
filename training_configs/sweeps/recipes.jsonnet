// The search for a recipe: IMDb with Mixtral's rewrites, scored on validation rows of four other domains. No test set is read.
local cadcon = import '../cadcon.libsonnet';
local comparison = import 'comparison.libsonnet';
local methods = cadcon.methods;

local imdb = cadcon.datasets.imdb_mixtral + comparison.minilm + comparison.validation_of(['yelp', 'sst2', 'finefood', 'tweet']);
local reader(settings) = { dataset_reader: { type: 'counterfactual' } + settings, validation_dataset_reader: 'counterfactual' };
local sentences(pairs) = { augmenters+: [{ type: 'changed_sentences', pairs: pairs }] };
local averaged = { trainer+: { weight_averaging: 0.99 } };

local recipes = [
  ['rewrites alone', methods.cad()],
  ['plain', methods.plain()],
  ['CADCon', methods.cadcon('paper')],
  ['CADCon, weight 0.5', methods.cadcon(0.5)],
  ['CADCon, weight 0.1', methods.cadcon(0.1)],
  ['CADCon, weight 0.1, margin 5', methods.cadcon(0.1, loss={ margin: 5 })],
  ['CADCon, weight 0.5, cosine', methods.cadcon(0.5, loss={ distance: 'cosine', margin: 0.5 })],
  ['CADCon, weight 0.5, k 24', methods.cadcon(0.5, { k: 24 })],
  ['rewrites of negatives only', reader({ rewrite_labels: ['negative'] })],
  ['rewrites of positives only', reader({ rewrite_labels: ['positive'] })],
  ['rewrites that flipped', reader({ checks: { flip_classifier: 'distilbert/distilbert-base-uncased-finetuned-sst-2-english' } })],
  ['PairCFR', methods.pair_cfr()],
  ['PairCFR with TNI', methods.pair_cfr() + methods.cadcon(0.1)],
  ['rewrites, averaged weights', averaged],
  ['2 changed sentences', sentences(2)],
  ['6 changed sentences', sentences(6)],
  ['6 changed sentences, averaged weights', sentences(6) + averaged],
  ['6 changed sentences, PairCFR', sentences(6) + methods.pair_cfr()],
  ['6 changed sentences, PairCFR, averaged weights', sentences(6) + methods.pair_cfr() + averaged],
  ['6 changed sentences, CADCon weight 0.1', sentences(6) + methods.cadcon(0.1)],
];

comparison.sweep + {
  methods: [comparison.method(recipe[0], imdb + recipe[1]) for recipe in recipes],
}
