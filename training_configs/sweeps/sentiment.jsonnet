// The paper's Table 1 with MiniLM-L6 and Mixtral's rewrites. Validation and in-domain tests use people's rewrites.
local cadcon = import '../cadcon.libsonnet';
local comparison = import 'comparison.libsonnet';
local methods = cadcon.methods;

local tni = { non_causal_tags: comparison.imdb_tags };
local imdb = comparison.sentiment;

comparison.sweep + {
  baseline: 'LLM-CAD',
  methods: [
    { name: 'plain', config: imdb + methods.plain() },
    { name: 'LLM-CAD', config: imdb + methods.cad() },
    { name: 'CADCon', config: imdb + methods.cadcon('paper', tni) },
    { name: 'CADCon, weight 0.1', config: imdb + methods.cadcon(0.1, tni, { hinge: 'batch' }) },
    { name: 'CADCon, weight 0.01', config: imdb + methods.cadcon(0.01, tni, { hinge: 'batch' }) },
    { name: 'CADCon, default weight', config: imdb + methods.cadcon(settings=tni) },
    { name: 'recommended', config: imdb + methods.recommended() },
    { name: 'editor', config: imdb + comparison.edits + methods.cad() },
    { name: 'editor, recommended', config: imdb + comparison.edits + methods.recommended() },
  ],
}
