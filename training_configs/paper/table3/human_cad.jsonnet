// Table 3 (8-shot prompts): Human-CAD.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.eight_shot('imdb_human') + cadcon.methods.cad()
