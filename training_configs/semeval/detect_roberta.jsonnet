// Detect counterfactual statements with RoBERTa-base, at the settings of Nwaike and Jiao (2020). Ours: a tenth of
// train, not a twentieth, is held out, because it chooses the threshold as well as the epoch.
{
  // The map lets a copy of the task's own CSV files stand in for the catalogue's.
  dataset_reader: { type: 'table', label_map: { '0': 'other', '1': 'counterfactual' } },
  train_data_path: 'catalogue:semeval2020_task5/detection_train',
  validation_fraction: 0.1,
  test_sets: { test: { path: 'catalogue:semeval2020_task5/detection_test' } },
  model: {
    type: 'classifier',
    backbone: 'FacebookAI/roberta-base',
    max_length: 128,
    positive_label: 'counterfactual',
    threshold: 'tuned',
  },
  trainer: { epochs: 3, batch_size: 32, learning_rate: 5e-5, validation_metric: 'f1' },
}
