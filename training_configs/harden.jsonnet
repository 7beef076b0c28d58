// What `cadcon harden` does, in order. Change a value with -o, or start a config of your own from this one:
//   (import 'harden.jsonnet') + { candidates+: ['mine'] }
// `cadcon list` describes each part.

// The detectors, and the policy that gives each finding its verdict.
(import 'lib/audit.libsonnet') + {
  // Findings are treated once they take away this share of the uncertainty about the label, all told.
  worth_treating: 0.04,

  // Several models are trained, so each gets fewer steps than `cadcon init` would give it, at a higher rate.
  schedule: { steps: 240, min_epochs: 2, large_file: 8000, rate_factor: 2 },
  // Laid over the settings that are chosen for the data, in the baseline and the candidates. A candidate's own
  // settings, such as the learning rate of `entailment`, come last.
  model: {},
  trainer: {},

  // Each becomes a member of the blend, beside the baseline, which is plain fine-tuning. One that does not apply is
  // passed over.
  candidates: [
    { type: 'entailment' },
    { type: 'recommended' },
    { type: 'cadcon' },
    { type: 'edits', max_texts: 2000, max_words: 60000 },
    { type: 'remedy' },
    { type: 'linear_probe' },
    { type: 'zero_shot' },
  ],

  // How far the target texts and the answers may move the blend from its members' mean. docs/harden.md has the keys.
  priors: {},

  // A selector keeps one of the models in place of the blend. --single uses 'closest', unless one is named here.
  selector: null,

  // As in a sweep: processes, or a Ray cluster, on which to train the candidates that need no other.
  workers: 0,
  ray: null,
}
