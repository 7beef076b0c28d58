// Table 5 (ablations): CADCon-Chat. Public LLM rewrites stand in for the authors'. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_mixtral') + cadcon.methods.cadcon_chat(cadcon.llm_from_env(), 'paper', loss=paper.loss)
