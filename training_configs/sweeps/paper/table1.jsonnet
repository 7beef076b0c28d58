// Table 1 (sentiment) with RoBERTa-large. Set CADCON_LLM.
local table = import 'table.libsonnet';

table('table1', ['plain', 'supcon', 'c2l', 'eda', 'ssmba', 'auggpt', 'human_cad', 'core_cad', 'cadcon'])
