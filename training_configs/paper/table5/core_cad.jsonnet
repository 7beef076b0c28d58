// Table 5 (ablations): CORE-CAD. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_human') + paper.core() + cadcon.methods.cad()
