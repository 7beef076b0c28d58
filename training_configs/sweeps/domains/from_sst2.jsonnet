// Table 4, from SST-2 to IMDb and FineFood, with the editor's rewrites.
local cadcon = import '../../cadcon.libsonnet';
local comparison = import '../comparison.libsonnet';

(import 'table.libsonnet')(cadcon.datasets.sst2, 800, comparison.edits)
