// The same comparison with RoBERTa-base. A CPU needs hours for each seed, so it has one.
(import 'table.libsonnet')((import '../../lib/backbones.libsonnet').roberta_base) + { seeds: [1] }
