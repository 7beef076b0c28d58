// Detect counterfactual statements with RoBERTa-large. One epoch with `fast` keeps it within reach of a CPU.
(import 'detect_roberta.jsonnet') + {
  model+: { backbone: 'FacebookAI/roberta-large' },
  trainer+: { epochs: 1, learning_rate: 2e-5, fast: true, mixed_scoring: true },
}
