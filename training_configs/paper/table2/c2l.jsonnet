// Table 2 (sexism): C2L.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('sexism_human') + cadcon.methods.c2l()
