// A sweep over the configs in one folder of paper/. As in the paper, each contrastive method chooses its weight from a grid.
local comparison = import '../comparison.libsonnet';
local weights = { 'model.weight': [0.1, 0.3, 0.5, 0.7, 0.9] };
local is_contrastive(row) = std.findSubstr('cadcon', row) != [] || std.member(['supcon', 'c2l'], row);

function(folder, rows) comparison.sweep + {
  methods: [
    { name: row, config: 'paper/%s/%s' % [folder, row], [if is_contrastive(row) then 'grid']: weights }
    for row in rows
  ],
}
