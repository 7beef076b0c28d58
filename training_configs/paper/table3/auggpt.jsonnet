// Table 3 (8-shot prompts): AugGPT. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.eight_shot('imdb_human') + cadcon.methods.auggpt(cadcon.llm_from_env())
