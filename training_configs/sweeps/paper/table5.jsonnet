// Table 5 (ablations) with RoBERTa-large. The rows that need an LLM run if CADCON_LLM is set.
local table = import 'table.libsonnet';

table('table5', [
  'gpt_cad', 'human_cad', 'core_cad', 'human_cadcon', 'core_cadcon', 'cadcon_chat', 'cadcon_eda', 'cadcon_variant', 'cadcon',
], with_llm=['core_cad', 'core_cadcon', 'cadcon_chat'])
