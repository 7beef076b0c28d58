// Ablation: RoBERTa-base as a fixed feature extractor. A head by itself needs a higher rate and more epochs.
(import 'detect_roberta.jsonnet') + {
  model+: { freeze_encoder: true },
  trainer+: { epochs: 10, learning_rate: 1e-3 },
}
