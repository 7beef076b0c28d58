// Figure 2: CADCon on rewrites made by instruction 2. Set CADCON_LLM.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_human') + paper.llm(instruction=2) + cadcon.methods.cadcon('paper', paper.tni, paper.loss)
