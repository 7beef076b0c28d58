// What the paper's experiments share: RoBERTa-large (unless CADCON_BACKBONE is set), batch 8 and length 256.
local cadcon = import '../cadcon.libsonnet';
local backbone = cadcon.backbone_from_env('roberta_large');

{
  full(dataset):: cadcon.datasets[dataset] + cadcon.tuning.standard(backbone),
  eight_shot(dataset):: cadcon.datasets[dataset] + cadcon.tuning.prompt(backbone) + cadcon.tuning.few_shot(8),

  // CADCon as the paper has it: NLTK's tagger, and one hinge on the batch's mean distances (Eq. 4).
  tni:: { tagger: 'nltk' },
  loss:: { hinge: 'batch' },

  // The paper trains on every rewrite, whether it flips or not.
  llm(instruction=3):: cadcon.rewrites.llm(cadcon.llm_from_env(), instruction, { flip_check: 'report' }),
  core():: cadcon.rewrites.core(cadcon.llm_from_env(), { flip_check: 'report' }),
}
