// The paper's Table 3 with RoBERTa-base and Mixtral's rewrites. Each seed draws 8 reviews of each label anew.
local cadcon = import '../cadcon.libsonnet';
local comparison = import 'comparison.libsonnet';
local methods = cadcon.methods;

// Scoring costs more than training here, so the long texts get the smaller samples.
local imdb = cadcon.datasets.imdb_mixtral + cadcon.tuning.prompt(cadcon.backbones.roberta_base)
             + cadcon.tuning.few_shot(8, epochs=10) + comparison.balanced_samples(600)
             + comparison.sample_of('test', 150) + comparison.sample_of('cf_train', 150)
             + comparison.sample_of('yelp', 300) + comparison.sample_of('finefood', 300);

comparison.sweep + {
  baseline: 'LLM-CAD',
  methods: [
    { name: 'plain', config: imdb + methods.plain() },
    { name: 'LLM-CAD', config: imdb + methods.cad() },
    { name: 'CADCon', config: imdb + methods.cadcon(settings={ tagger: 'nltk' }) },
    { name: 'recommended', config: imdb + methods.recommended() },
  ],
}
