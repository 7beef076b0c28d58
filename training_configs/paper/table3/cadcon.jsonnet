// Table 3 (8-shot prompts): CADCon. Public LLM rewrites stand in for the authors'.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.eight_shot('imdb_mixtral') + cadcon.methods.cadcon('paper', paper.tni, paper.loss)
