// Point at the antecedent and the consequent with RoBERTa-base.
{
  dataset_reader: { type: 'semeval_spans' },
  train_data_path: 'catalogue:semeval2020_task5/spans_train',
  validation_fraction: 0.1,
  test_sets: { test: { path: 'catalogue:semeval2020_task5/spans_test' } },
  model: { type: 'span_pointer', backbone: 'FacebookAI/roberta-base' },
  trainer: { epochs: 5, batch_size: 16, learning_rate: 3e-5, validation_metric: 'f1' },
}
