// RoBERTa-base with the CADCon paper's template on SST-2's dev set, with no training.
(import 'sst2_8_shot.jsonnet') + { trainer+: { epochs: 0 } }
