// Detect counterfactual statements with RoBERTa-large. Three epochs take a few minutes on an H100.
(import 'detect_roberta.jsonnet') + {
  model+: { backbone: 'FacebookAI/roberta-large' },
  trainer+: { learning_rate: 1e-5, mixed_scoring: true },
}
