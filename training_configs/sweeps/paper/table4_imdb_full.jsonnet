// Table 4 (from IMDb to the other two domains) with RoBERTa-large. Set CADCON_LLM.
local table = import 'table.libsonnet';

table('table4/imdb_full', ['plain', 'supcon', 'c2l', 'eda', 'ssmba', 'cadcon'])
