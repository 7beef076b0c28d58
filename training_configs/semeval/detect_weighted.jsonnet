// Ablation: RoBERTa-base with each label weighted by the inverse of its share.
(import 'detect_roberta.jsonnet') + { model+: { class_weights: 'balanced' } }
