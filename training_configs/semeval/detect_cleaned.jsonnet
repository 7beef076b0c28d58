// Ablation: RoBERTa-base on texts stripped of hashtags, punctuation and rare characters.
(import 'detect_roberta.jsonnet') + { model+: { clean: ['hashtags', 'punctuation', 'rare_characters'] } }
