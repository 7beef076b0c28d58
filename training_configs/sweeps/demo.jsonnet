// Plain fine-tuning, the rewrites alone and CADCon on the quickstart reviews, where the genre gives the label away.
local quickstart = import '../quickstart.jsonnet';

{
  // The runs are too short to need a checkpoint after each epoch.
  base: quickstart { augmenters: [], model: quickstart.model.model, trainer+: { epochs: 2, checkpoint_epochs: 3 } },
  methods: [
    { name: 'plain', overrides: { use_counterfactuals: false } },
    { name: 'rewrites' },
    { name: 'CADCon', wrap: { type: 'triplet' }, overrides: { augmenters: [{ type: 'tni' }] } },
  ],
  seeds: [1, 2],
  shortcuts: 2,
  workers: 2,
}
