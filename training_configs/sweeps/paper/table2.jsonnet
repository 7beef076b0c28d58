// Table 2 (sexism) with RoBERTa-large. The rows that need an LLM run if CADCON_LLM is set.
local table = import 'table.libsonnet';

table('table2', ['plain', 'supcon', 'c2l', 'eda', 'ssmba', 'auggpt', 'human_cad', 'cadcon'], with_llm=['auggpt'])
