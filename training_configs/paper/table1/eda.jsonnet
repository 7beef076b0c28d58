// Table 1 (sentiment): EDA.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_human') + cadcon.methods.eda()
