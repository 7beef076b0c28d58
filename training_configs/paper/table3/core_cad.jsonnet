// Table 3 (8-shot prompts): CORE-CAD. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.eight_shot('imdb_human') + cadcon.rewrites.core(cadcon.llm_from_env()) + cadcon.methods.cad()
