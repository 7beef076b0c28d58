// Table 3 (8-shot prompts): CORE-CAD. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.eight_shot('imdb_human') + paper.core() + cadcon.methods.cad()
