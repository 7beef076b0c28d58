// Table 4 (FineFood to SST-2 and IMDb): C2L.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('finefood') + cadcon.methods.c2l()
