// The mean probability of three finished runs of detect_large, with the seeds 1, 2 and 3, cut at 0.5. Each run held out
// other rows, so too few are new to all three to tune a threshold on.
(import 'detect_large.jsonnet') + {
  seed: 1,
  model: {
    type: 'ensemble',
    runs: ['runs/detect_large-%d' % seed for seed in [1, 2, 3]],
    positive_label: 'counterfactual',
    threshold: 0.5,
  },
  trainer: { epochs: 0 },
}
