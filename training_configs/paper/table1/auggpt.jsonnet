// Table 1 (sentiment): AugGPT. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_human') + cadcon.methods.auggpt(cadcon.llm_from_env())
