// MiniLM-L6 on the sexism data, with CADCon on people's rewrites.
(import 'human_cad.jsonnet') + {
  augmenters: [{ type: 'tni' }],
  local classifier = super.model,
  model: { type: 'triplet', model: classifier },
}
