// MiniLM-L6 on the sexism data, with cross-entropy on the originals alone.
(import 'human_cad.jsonnet') + { use_counterfactuals: false }
