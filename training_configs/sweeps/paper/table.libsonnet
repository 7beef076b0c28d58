// A sweep over the configs in one folder of paper/. As in the paper, CADCon and its variants choose their weight from a grid.
local comparison = import '../comparison.libsonnet';
local weights = { 'model.weight': [0.1, 0.3, 0.5, 0.7, 0.9] };

function(folder, rows) comparison.sweep + {
  methods: [
    { name: row, config: 'paper/%s/%s' % [folder, row], [if std.findSubstr('cadcon', row) != [] then 'grid']: weights }
    for row in rows
  ],
}
