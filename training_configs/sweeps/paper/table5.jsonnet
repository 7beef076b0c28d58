// Table 5 (ablations) with RoBERTa-large. Set CADCON_LLM.
local table = import 'table.libsonnet';

table('table5', [
  'gpt_cad', 'human_cad', 'core_cad', 'human_cadcon', 'core_cadcon', 'cadcon_chat', 'cadcon_eda', 'cadcon_variant', 'cadcon',
])
