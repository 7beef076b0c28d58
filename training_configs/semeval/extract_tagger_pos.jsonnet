// Ablation: the tagger with NLTK's parts of speech as a feature.
(import 'extract_tagger.jsonnet') + { model+: { pos_tagger: 'nltk' } }
