// Table 5 (ablations): CORE-CADCon. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_human') + paper.core() + cadcon.methods.cadcon('paper', paper.tni, paper.loss)
