// The paper's Table 1 with MiniLM-L6 and Mixtral's rewrites. Validation and in-domain tests use people's rewrites.
local cadcon = import '../cadcon.libsonnet';
local comparison = import 'comparison.libsonnet';
local methods = cadcon.methods;

local imdb = cadcon.datasets.imdb_mixtral + comparison.minilm + comparison.balanced_samples(2000);

comparison.sweep + {
  baseline: 'LLM-CAD',
  methods: [
    comparison.method('plain', imdb + methods.plain()),
    comparison.method('LLM-CAD', imdb + methods.cad()),
    comparison.method('CADCon', imdb + methods.cadcon(settings={ tagger: 'nltk' })),
  ],
}
