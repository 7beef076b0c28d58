// Table 4 (SST-2 to IMDb and FineFood): EDA.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('sst2') + cadcon.methods.eda()
