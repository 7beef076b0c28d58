// The methods. Add one after the data set and the kind of fine-tuning, whichever they are.
// CADCon's `weight`, left as null, is derived from the gradients as training runs. 'paper' is the paper's for the data set.
// `settings` go to the method's augmenter, and `loss` to its model wrapper.
local library = import '../cadcon.libsonnet';
local task = import 'task.libsonnet';

local either(given, default) = if given == null then default else given;
local originals_only = { use_counterfactuals: false };
local augment(augmenter) = { augmenters+: [augmenter] };
// `wrapper` is a function of the whole config.
local wrap(wrapper) = { local inner = super.model, model: wrapper(self) + { model: inner } };

{
  // These leave the data's rewrites out of training.
  plain():: originals_only,
  supcon(weight=0.9, loss={}):: originals_only + wrap(function(_) { type: 'supcon', weight: weight } + loss),
  eda(settings={}):: originals_only + augment({ type: 'eda' } + settings),
  ssmba(settings={}):: originals_only + augment({ type: 'ssmba' } + settings),
  auggpt(llm, settings={}):: originals_only + augment({ type: 'auggpt', llm: llm } + settings),
  c2l(weight=null, settings={}, loss={}):: originals_only + augment({ type: 'c2l' } + settings) + wrap(
    function(config) { type: 'triplet', weight: either(weight, task(config, 'c2l_weight', 0.1)), ce_weight: 1 } + loss
  ),
  jtt(loss={}):: originals_only + wrap(function(_) { type: 'jtt' } + loss),

  // These need the shortcuts' `terms`, as `cadcon audit` gives them, and can be added after any other method.
  deal(terms, settings={}):: {
    // It goes first, so that other augmenters see the dealt texts.
    augmenters: [{ type: 'deal', terms: terms } + settings] + (if 'augmenters' in super then super.augmenters else []),
  },
  product_of_experts(terms, loss={}):: wrap(function(_) { type: 'product_of_experts', terms: terms } + loss),
  group_weights(terms):: wrap(function(_) { type: 'group_weights', terms: terms }),

  // These train on rewrites: the data's own, or those of a `rewrites` part before them.
  cad():: {},
  pair_cfr(weight=0.9, loss={}):: wrap(function(_) { type: 'pair_cfr', weight: weight } + loss),
  cadcon(weight=null, settings={}, loss={}):: {
    // A few-shot set is too small to probe, so the tags are named.
    local tags = if std.get(self, 'shots') == null then null else library.function_word_tags,
    local k = task(self, 'k'),
    augmenters+: [{ type: 'tni', k: k, non_causal_tags: tags } + settings],
  } + self.triplet(weight, loss),

  // The recipe that did best on out-of-domain validation rows (docs/results.md). A later release may find a better one.
  recommended(weight=0.9, settings={}, loss={})::
    augment({ type: 'changed_sentences', pairs: 6 } + settings) + self.pair_cfr(weight, loss),

  // The paper's Table 5: CADCon with other positives, and with TNI on the rewrites too.
  cadcon_eda(weight=null, settings={}, loss={})::
    augment({ type: 'eda', role: 'positive' } + settings) + self.triplet(weight, loss),
  cadcon_chat(llm, weight=null, settings={}, loss={})::
    augment({ type: 'auggpt', llm: llm, role: 'positive' } + settings) + self.triplet(weight, loss),
  cadcon_variant(weight=null, settings={}, loss={}):: self.cadcon(weight, { apply_to: 'both' } + settings, loss),

  // CADCon's loss alone, for positives from an augmenter of your own.
  triplet(weight=null, loss={})::
    wrap(function(config) { type: 'triplet', weight: if weight == 'paper' then task(config, 'weight', 0.5) else weight } + loss),
}
