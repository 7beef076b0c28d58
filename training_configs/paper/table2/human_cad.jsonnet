// Table 2 (sexism): Human-CAD.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('sexism_human') + cadcon.methods.cad()
