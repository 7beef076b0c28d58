// Table 4 (IMDb to SST-2 and FineFood): CADCon. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_full') + cadcon.rewrites.llm(cadcon.llm_from_env()) + cadcon.methods.cadcon()
