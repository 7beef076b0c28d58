// Table 3 (8-shot prompts, five draws) with RoBERTa-large. Set CADCON_LLM.
local table = import 'table.libsonnet';

table('table3', ['plain', 'supcon', 'eda', 'ssmba', 'auggpt', 'human_cad', 'core_cad', 'cadcon'])
+ { seeds: [1, 2, 3, 4, 5] }
