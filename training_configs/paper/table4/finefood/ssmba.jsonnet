// Table 4 (FineFood to SST-2 and IMDb): SSMBA.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('finefood') + cadcon.methods.ssmba()
