// The paper's Table 2 with MiniLM-L6. All methods are chosen on the same validation pairs, which people rewrote.
local cadcon = import '../cadcon.libsonnet';
local comparison = import 'comparison.libsonnet';
local methods = cadcon.methods;

local on(dataset) = cadcon.datasets[dataset] + comparison.minilm;
local chatgpt = on('sexism_chatgpt');

comparison.sweep + {
  baseline: 'GPT-CAD',
  methods: [
    comparison.method('plain', chatgpt + methods.plain()),
    comparison.method('SupCon', chatgpt + methods.supcon()),
    comparison.method('C2L', chatgpt + methods.c2l()),
    comparison.method('EDA', chatgpt + methods.eda()),
    comparison.method('SSMBA', chatgpt + methods.ssmba()),
    comparison.method('Human-CAD', on('sexism_human') + methods.cad()),
    comparison.method('GPT-CAD', chatgpt + methods.cad()),
    comparison.method('PairCFR', chatgpt + methods.pair_cfr()),
    comparison.method('CADCon', chatgpt + methods.cadcon(settings={ tagger: 'nltk' })),
  ],
}
