// The kinds of fine-tuning. Each gives a config its model and trainer. A backbone is { name, learning_rate }.
local task = import 'task.libsonnet';

local tuned(backbone) = {
  model: { backbone: backbone.name, max_length: task($, 'max_length', 256) },
  trainer: { epochs: task($, 'epochs', 3), batch_size: 8, learning_rate: backbone.learning_rate },
};

{
  standard(backbone):: tuned(backbone) + { model+: { type: 'classifier' } },

  // The backbone needs a masked language model's head, which MiniLM lacks.
  prompt(backbone, template='It was {"mask"}. {"placeholder":"text_a"}', label_words=null):: tuned(backbone) + {
    local words = if label_words != null then label_words else
      task(self, 'label_words', error 'tuning.prompt needs label_words for this data, such as { spam: ["spam"], ... }'),
    model+: {
      type: 'prompt_classifier',
      template: { type: 'manual', text: template },
      verbalizer: { type: 'manual', label_words: words },
    },
  },

  // Add this after either kind. An epoch is only a few steps, so there are more, and no checkpoint after each.
  few_shot(shots=8, epochs=20):: { shots: shots, trainer+: { epochs: epochs, checkpoint_epochs: std.max(epochs, 1) } },
}
