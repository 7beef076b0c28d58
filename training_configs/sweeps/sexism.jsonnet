// The paper's Table 2 and the ablations of its Table 5, with MiniLM-L6.
// Every epoch is chosen on the same validation pairs, which people rewrote.
local cadcon = import '../cadcon.libsonnet';
local comparison = import 'comparison.libsonnet';
local methods = cadcon.methods;

local chatgpt = comparison.sexism;
local human = chatgpt + { train_data_path: cadcon.datasets.sexism_human.train_data_path };
// What the probe of the row CADCon finds in each seed.
local probed = ['ADP', 'ADV', 'CONJ', 'DET', 'NUM', 'PRON', 'PRT', 'VERB', 'X'];
// As in the paper, a rewrite is kept whether it flips or not.
local smol = cadcon.rewrites.llm(
  { type: 'transformers', model: 'HuggingFaceTB/SmolLM2-360M-Instruct', dtype: 'bfloat16', batch_size: 128 },
  settings={ flip_check: 'report' },
);

comparison.sweep + {
  baseline: 'GPT-CAD',
  methods: [
    { name: 'plain', config: chatgpt + methods.plain() },
    { name: 'SupCon', config: chatgpt + methods.supcon() },
    { name: 'C2L', config: chatgpt + methods.c2l(settings={ max_candidates: 3 }) },
    { name: 'EDA', config: chatgpt + methods.eda() },
    { name: 'SSMBA', config: chatgpt + methods.ssmba() },
    { name: 'Human-CAD', config: human + methods.cad() },
    { name: 'Human-CADCon', config: human + methods.cadcon('paper', { tagger: 'nltk' }) },
    { name: 'GPT-CAD', config: chatgpt + methods.cad() },
    { name: 'PairCFR', config: chatgpt + methods.pair_cfr() },
    { name: 'CADCon', config: chatgpt + methods.cadcon('paper', { tagger: 'nltk' }) },
    { name: 'CADCon, default weight', config: chatgpt + methods.cadcon(settings={ tagger: 'nltk', non_causal_tags: probed }) },
    { name: 'CADCon-EDA', config: chatgpt + methods.cadcon_eda('paper') },
    { name: 'CADCon-Variant', config: chatgpt + methods.cadcon_variant('paper', { tagger: 'nltk' }) },
    { name: 'recommended', config: chatgpt + methods.recommended() },
    { name: 'SmolLM2', config: chatgpt + smol + methods.cad() },
    { name: 'editor', config: chatgpt + comparison.edits + methods.cad() },
    { name: 'editor, recommended', config: chatgpt + comparison.edits + methods.recommended() },
    { name: 'editor, no second judge', config: chatgpt + cadcon.rewrites.edit({ max_words: null, second_judge: 'none' }) + methods.cad() },
  ],
}
