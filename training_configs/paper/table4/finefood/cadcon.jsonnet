// Table 4 (FineFood to SST-2 and IMDb): CADCon. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('finefood') + paper.llm() + cadcon.methods.cadcon('paper', paper.tni, paper.loss)
