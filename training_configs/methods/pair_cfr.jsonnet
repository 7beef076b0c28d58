// PairCFR on IMDb reviews, with MiniLM-L6 unless CADCON_BACKBONE is set.
local cadcon = import 'cadcon.libsonnet';

cadcon.datasets.imdb_human
+ cadcon.tuning.standard(cadcon.backbone_from_env('minilm'))
+ cadcon.methods.pair_cfr()
