// Table 4 (SST-2 to IMDb and FineFood): CADCon. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('sst2') + paper.llm() + cadcon.methods.cadcon('paper', paper.tni, paper.loss)
