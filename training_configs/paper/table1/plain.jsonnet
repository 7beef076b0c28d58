// Table 1 (sentiment): Plain fine-tuning.
local cadcon = import 'cadcon.libsonnet';
local paper = import 'paper/settings.libsonnet';

paper.full('imdb_human') + cadcon.methods.plain()
