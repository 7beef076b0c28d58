// Table 2 (sexism): CADCon. Public LLM rewrites stand in for the authors'.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('sexism_chatgpt') + cadcon.methods.cadcon('paper', paper.tni, paper.loss)
