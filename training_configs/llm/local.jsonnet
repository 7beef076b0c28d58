// From texts and labels alone to a CADCon model, with a small local LLM and no key. For your own reviews:
//   cadcon train llm/local -o train_data_path=reviews.csv -o train_sample=null
local cadcon = import 'cadcon.libsonnet';

{
  train_data_path: 'catalogue:sst2/train',
  // Enough for the judge that checks the flips, which needs 50 texts of each label.
  train_sample: 160,
  augmenters: [
    {
      type: 'counterfactual',
      llm: { type: 'transformers', model: cadcon.env('CADCON_LLM', 'HuggingFaceTB/SmolLM2-360M-Instruct') },
      task: 'sentiment analysis',
      instruction: 3,
    },
    { type: 'tni', non_causal_tags: cadcon.function_word_tags },
  ],
  model: {
    type: 'triplet',
    weight: 0.1,
    model: { type: 'classifier', backbone: cadcon.backbones.minilm.name, max_length: 128 },
  },
  trainer: { epochs: 3, batch_size: 8, learning_rate: cadcon.backbones.minilm.learning_rate },
}
