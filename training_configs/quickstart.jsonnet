// CADCon on the shipped, model-written film reviews, in which "western" goes with positive and "thriller" with
// negative. Each review's rewrite flips the sentiment and keeps the genre. Only the backbone is downloaded.
{
  train_data_path: 'catalogue:quickstart/train',
  validation_data_path: 'catalogue:quickstart/validation',
  test_sets: { test: { path: 'catalogue:quickstart/test' } },
  augmenters: [{ type: 'tni' }],
  model: {
    type: 'triplet',
    model: { type: 'classifier', backbone: 'sentence-transformers/all-MiniLM-L6-v2', max_length: 64 },
  },
  trainer: { epochs: 4, batch_size: 16, learning_rate: 1e-4 },
}
