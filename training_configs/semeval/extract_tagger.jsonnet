// Tag the words of the antecedent and the consequent, at the settings of Nwaike and Jiao (2020).
(import 'extract_pointer.jsonnet') + {
  model: { type: 'span_tagger', backbone: 'google-bert/bert-base-cased' },
  trainer+: { epochs: 4, batch_size: 32, learning_rate: 3e-5 },
}
