// Detect counterfactual statements with uncased BERT-base.
(import 'detect_roberta.jsonnet') + { model+: { backbone: 'google-bert/bert-base-uncased' } }
