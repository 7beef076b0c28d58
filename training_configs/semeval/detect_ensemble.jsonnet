// Ablation: the vote of the finished runs of detect_roberta and detect_bert. Give it the seed that they had, so that
// it holds out the same validation rows.
(import 'detect_roberta.jsonnet') + {
  model: {
    type: 'ensemble',
    runs: ['runs/detect_roberta', 'runs/detect_bert'],
    positive_label: 'counterfactual',
    threshold: 'tuned',
  },
  trainer: { epochs: 0 },
}
