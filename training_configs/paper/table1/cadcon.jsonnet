// Table 1 (sentiment): CADCon. Public LLM rewrites stand in for the authors'.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_mixtral') + cadcon.methods.cadcon('paper', paper.tni, paper.loss)
