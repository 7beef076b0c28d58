// CORE-CAD on IMDb reviews, with MiniLM-L6 unless CADCON_BACKBONE is set. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';

cadcon.datasets.imdb_human
+ cadcon.tuning.standard(cadcon.backbone_from_env('minilm'))
+ cadcon.rewrites.core(cadcon.llm_from_env())
+ cadcon.methods.cad()
