// Table 5 (ablations): CADCon-Variant. Public LLM rewrites stand in for the authors'.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_mixtral') + cadcon.methods.cadcon_variant('paper', paper.tni, paper.loss)
