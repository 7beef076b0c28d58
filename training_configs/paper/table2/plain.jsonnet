// Table 2 (sexism): Plain fine-tuning.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('sexism_human') + cadcon.methods.plain()
