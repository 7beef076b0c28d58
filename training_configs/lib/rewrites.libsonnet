// Counterfactuals from the editor or an LLM, in place of any that the data has. Add one before a method that uses rewrites.
// `llm` is a language model's config. `settings` go to the augmenter.
local task = import 'task.libsonnet';

local from(augmenter, settings) = {
  local facts = std.prune({ task: task($, 'name'), labels: task($, 'rewrite') }),
  use_counterfactuals: false,
  augmenters+: [augmenter + facts + settings],
};

{
  // The data's own, less those that fail the `checks`. For rewrites whose flips nobody has checked.
  checked(checks):: { dataset_reader+: { checks: checks } },

  // Checks for rewrites with the labels negative and positive.
  sentiment_checks:: { flip_classifier: 'distilbert/distilbert-base-uncased-finetuned-sst-2-english' },

  // By the editor, on this machine.
  edit(settings={}):: from({ type: 'edit' }, settings),

  // By one of the three instructions of the paper's Table 10.
  llm(llm, instruction=3, settings={})::
    from({ type: 'counterfactual', llm: llm, instruction: instruction }, settings),

  // By CORE: the LLM edits with words from retrieved texts of the other label.
  core(llm, settings={}):: from({ type: 'core', llm: llm }, settings),
}
