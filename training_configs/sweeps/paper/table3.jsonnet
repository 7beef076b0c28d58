// Table 3 (8-shot prompts, five draws) with RoBERTa-large. The rows that need an LLM run if CADCON_LLM is set.
local table = import 'table.libsonnet';

table('table3', ['plain', 'supcon', 'eda', 'ssmba', 'auggpt', 'human_cad', 'core_cad', 'cadcon'], with_llm=['auggpt', 'core_cad'])
+ { seeds: [1, 2, 3, 4, 5] }
