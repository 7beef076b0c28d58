// Figure 2 (the three instructions) with RoBERTa-large. Set CADCON_LLM.
local table = import 'table.libsonnet';

table('figure2', ['cadcon1', 'cadcon2', 'cadcon3'], with_llm=['cadcon1', 'cadcon2', 'cadcon3'])
