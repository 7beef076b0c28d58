// Table 2 (sexism): EDA.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('sexism_human') + cadcon.methods.eda()
