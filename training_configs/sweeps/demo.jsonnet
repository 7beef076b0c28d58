// Plain fine-tuning, the rewrites alone and CADCon on the quickstart reviews, where the genre gives the label away.
local quickstart = import '../quickstart.jsonnet';

{
  base: quickstart { augmenters: [], model: quickstart.model.model, trainer+: { epochs: 3, checkpoint_epochs: 10 } },
  methods: [
    { name: 'plain', overrides: { use_counterfactuals: false } },
    { name: 'rewrites' },
    { name: 'CADCon', wrap: { type: 'triplet', weight: 0.5 }, overrides: { augmenters: [{ type: 'tni' }] } },
  ],
  seeds: [1, 2],
  shortcuts: 2,
  workers: 2,
}
