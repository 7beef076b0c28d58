// CADCon's loss on the quickstart reviews, with typos as the positives.
local cadcon = import 'cadcon.libsonnet';

cadcon.datasets.quickstart
+ cadcon.tuning.standard(cadcon.backbones.minilm)
+ { augmenters: [{ type: 'typos', rate: 0.05, role: 'positive', refresh: 'epoch' }] }
+ cadcon.methods.triplet()
