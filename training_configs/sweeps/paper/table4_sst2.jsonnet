// Table 4 (from SST-2 to the other two domains) with RoBERTa-large. The rows that need an LLM run if CADCON_LLM is set.
local table = import 'table.libsonnet';

table('table4/sst2', ['plain', 'supcon', 'c2l', 'eda', 'ssmba', 'cadcon'], with_llm=['cadcon'])
