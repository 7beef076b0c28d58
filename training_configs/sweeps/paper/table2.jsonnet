// Table 2 (sexism) with RoBERTa-large. Set CADCON_LLM.
local table = import 'table.libsonnet';

table('table2', ['plain', 'supcon', 'c2l', 'eda', 'ssmba', 'auggpt', 'human_cad', 'cadcon'])
