// Table 4 (from FineFood to the other two domains) with RoBERTa-large. Set CADCON_LLM.
local table = import 'table.libsonnet';

table('table4/finefood', ['plain', 'supcon', 'c2l', 'eda', 'ssmba', 'cadcon'])
