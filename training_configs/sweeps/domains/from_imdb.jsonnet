// Table 4, from IMDb to FineFood and SST-2, on reviews that have Mixtral's rewrites.
local cadcon = import '../../cadcon.libsonnet';
local imdb = cadcon.datasets.imdb_full + {
  train_data_path: cadcon.datasets.imdb_mixtral.train_data_path,
  validation_data_path: cadcon.datasets.imdb_mixtral.validation_data_path,
};

(import 'table.libsonnet')(imdb, 200)
