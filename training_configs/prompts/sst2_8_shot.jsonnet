// RoBERTa-base with the CADCon paper's template, on 8 SST-2 sentences of each label. The seed draws them, and 8 more
// of each label to choose the epoch, from the training split. SST-2's dev set is only tested on.
local backbone = (import 'lib/backbones.libsonnet').roberta_base;

{
  train_data_path: 'catalogue:sst2/train',
  shots: 8,
  test_sets: { dev: { path: 'catalogue:sst2/validation' } },
  model: {
    type: 'prompt_classifier',
    backbone: backbone.name,
    template: { type: 'manual', text: 'It was {"mask"}. {"placeholder":"text_a"}' },
    verbalizer: { type: 'manual', label_words: { negative: ['negative'], positive: ['positive'] } },
  },
  // An epoch is two steps, and takes less time than a checkpoint would.
  trainer: { epochs: 10, batch_size: 8, learning_rate: backbone.learning_rate, checkpoint_epochs: 1000 },
}
