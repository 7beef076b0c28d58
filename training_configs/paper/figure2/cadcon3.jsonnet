// Figure 2: CADCon on rewrites made by instruction 3. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_human') + cadcon.rewrites.llm(cadcon.llm_from_env(), instruction=3) + cadcon.methods.cadcon()
