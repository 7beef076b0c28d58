// MiniLM-L6 on the sexism data, with cross-entropy on the originals and people's rewrites.
local backbone = (import 'lib/backbones.libsonnet').minilm;

{
  train_data_path: 'catalogue:sexism_human/train',
  validation_data_path: 'catalogue:sexism_human/validation',
  test_sets: {
    test: { path: 'catalogue:sexism_human/test' },
    workplace: { path: 'catalogue:sexist_workplace/test', kind: 'out_of_domain' },
  },
  model: { type: 'classifier', backbone: backbone.name, max_length: 128 },
  trainer: { epochs: 3, batch_size: 16, learning_rate: backbone.learning_rate },
}
