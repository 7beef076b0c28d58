// Table 5 (ablations): Human-CADCon.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_human') + cadcon.methods.cadcon('paper', paper.tni, paper.loss)
