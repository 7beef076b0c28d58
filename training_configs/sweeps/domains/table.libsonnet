// The paper's Table 4 with MiniLM-L6 on a small sample: train on one domain, and test on the other two.
local cadcon = import '../../cadcon.libsonnet';
local comparison = import '../comparison.libsonnet';
local methods = cadcon.methods;

// `rewrites` is the part that gives the data its rewrites, if it has none.
function(data, rows, rewrites={})
  local base = data + { task+: { max_length: 128 } } + comparison.minilm + {
    train_sample: rows,
    trainer+: { epochs: 2, batch_size: 8, fit_head: true },
    test_sets: std.mergePatch(super.test_sets, { test: null }),
  } + comparison.balanced_samples(500);

  comparison.sweep + {
    methods: [
      { name: 'plain', config: base + methods.plain() },
      { name: 'SupCon', config: base + methods.supcon() },
      { name: 'C2L', config: base + methods.c2l(settings={ max_candidates: 3 }) },
      { name: 'EDA', config: base + methods.eda() },
      { name: 'SSMBA', config: base + methods.ssmba() },
      { name: 'rewrites alone', config: base + rewrites + methods.cad() },
      { name: 'CADCon', config: base + rewrites + methods.cadcon('paper', { tagger: 'nltk' }) },
    ],
  }
