// Table 4 (from SST-2 to the other two domains) with RoBERTa-large. Set CADCON_LLM.
local table = import 'table.libsonnet';

table('table4/sst2', ['plain', 'supcon', 'c2l', 'eda', 'ssmba', 'cadcon'])
