// Table 1 (sentiment) with RoBERTa-large. The rows that need an LLM run if CADCON_LLM is set.
local table = import 'table.libsonnet';

table('table1', ['plain', 'supcon', 'c2l', 'eda', 'ssmba', 'auggpt', 'human_cad', 'core_cad', 'cadcon'], with_llm=['auggpt', 'core_cad'])
