// Table 2 (sexism): AugGPT. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('sexism_human') + cadcon.methods.auggpt(cadcon.llm_from_env())
