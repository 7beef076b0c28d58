// Table 4, from FineFood to IMDb and SST-2, with the editor's rewrites. A fixed split lets the seeds share one editor.
local cadcon = import '../../cadcon.libsonnet';
local comparison = import '../comparison.libsonnet';
local food = cadcon.datasets.finefood + { validation_data_path: 'catalogue:finefood/validation' };

(import 'table.libsonnet')(food, 300, comparison.edits)
