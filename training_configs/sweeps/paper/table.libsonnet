// A sweep over the configs in one folder of paper/. As in the paper, each contrastive method chooses its weight from a grid.
// The rows `with_llm` run only if CADCON_LLM is set.
local cadcon = import '../../cadcon.libsonnet';
local published = import '../../paper/published.libsonnet';
local comparison = import '../comparison.libsonnet';

local weights = { 'model.weight': [0.1, 0.3, 0.5, 0.7, 0.9] };
local is_contrastive(row) = std.findSubstr('cadcon', row) != [] || std.member(['supcon', 'c2l'], row);
local has_llm = cadcon.env('CADCON_LLM', null) != null;

function(folder, rows, with_llm) comparison.sweep + {
  methods: [
    {
      name: row,
      config: 'paper/%s/%s' % [folder, row],
      published: std.get(std.get(published, folder, {}), row, {}),
      [if is_contrastive(row) then 'grid']: weights,
      [if !has_llm && std.member(with_llm, row) then 'left_out']: 'an LLM is needed, and CADCON_LLM is not set.',
    }
    for row in rows
  ],
}
