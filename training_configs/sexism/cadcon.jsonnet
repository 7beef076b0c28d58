// MiniLM-L6 on the sexism data, with CADCon on ChatGPT's rewrites.
(import 'gpt_cad.jsonnet') + {
  augmenters: [{ type: 'tni' }],
  local classifier = super.model,
  model: { type: 'triplet', weight: 0.5, model: classifier },
}
