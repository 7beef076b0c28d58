// Table 1 (sentiment): C2L.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_human') + cadcon.methods.c2l()
