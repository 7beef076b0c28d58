// The paper's Table 3 with RoBERTa-base and Mixtral's rewrites. Each seed draws 8 reviews of each label anew.
local cadcon = import '../cadcon.libsonnet';
local comparison = import 'comparison.libsonnet';
local methods = cadcon.methods;

local imdb = comparison.eight_shot;
local other_domains_only = { test_sets: std.mergePatch(super.test_sets, { test: null, cf_train: null }) };

comparison.sweep + {
  baseline: 'LLM-CAD',
  methods: [
    { name: 'plain', config: imdb + methods.plain() },
    { name: 'LLM-CAD', config: imdb + methods.cad() },
    { name: 'CADCon', config: imdb + methods.cadcon('paper', { tagger: 'nltk' }) },
    { name: 'CADCon, default weight', config: imdb + other_domains_only + methods.cadcon(settings={ tagger: 'nltk' }) },
    { name: 'recommended', config: imdb + methods.recommended() },
  ],
}
