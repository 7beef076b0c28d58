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

  // Each competes with the baseline, which is plain fine-tuning. One that does not apply is passed over.
  // A head start is the macro F1 that a model usually gains under a shift, beyond what validation shows.
  candidates: [
    { type: 'entailment', head_start: 0.07 },
    { type: 'recommended' },
    { type: 'cadcon' },
    { type: 'remedy', fallback: true },
    { type: 'edits', max_texts: 2000, max_words: 60000 },
    { type: 'linear_probe', head_start: 0.03 },
    { type: 'adapted', head_start: 0.03 },
  ],

  selector: {
    type: 'answers',
    min_answers: 10,
    margin: 1.0,  // in standard errors
    otherwise: { type: 'shortcut_free', margin: 0.02, near: 0.01 },
  },

  // As in a sweep: processes, or a Ray cluster, on which to train the candidates that need no other.
  workers: 0,
  ray: null,
}
