// Table 4 (IMDb to SST-2 and FineFood): C2L.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_full') + cadcon.methods.c2l()
