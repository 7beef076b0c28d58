// Does CADCon need a larger model? The comparison of sweeps/sentiment, with distilroberta.
(import 'table.libsonnet')((import '../../lib/backbones.libsonnet').distilroberta)
