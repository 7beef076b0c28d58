// The paper's Table 3 with RoBERTa-base and Mixtral's rewrites. Each seed draws 8 reviews of each label anew.
local cadcon = import '../cadcon.libsonnet';
local comparison = import 'comparison.libsonnet';
local methods = cadcon.methods;

local imdb = cadcon.datasets.imdb_mixtral + cadcon.tuning.prompt(cadcon.backbones.roberta_base)
             + cadcon.tuning.few_shot(8, epochs=10) + comparison.balanced_samples(1000);
local method(name, part) = comparison.method(name, imdb + part, rates=[1e-5, 3e-5]);

comparison.sweep + {
  baseline: 'LLM-CAD',
  methods: [
    method('plain', methods.plain()),
    method('LLM-CAD', methods.cad()),
    method('CADCon', methods.cadcon(settings={ tagger: 'nltk' })),
  ],
}
