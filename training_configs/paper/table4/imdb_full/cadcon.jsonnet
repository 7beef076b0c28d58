// Table 4 (IMDb to SST-2 and FineFood): CADCon. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_full') + paper.llm() + cadcon.methods.cadcon('paper', paper.tni, paper.loss)
