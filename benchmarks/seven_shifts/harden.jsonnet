// Harden's defaults, but every model reads at most 128 tokens, as the peers do.
local harden = import '../../training_configs/harden.jsonnet';
local short = { model: { max_length: 128 } };
harden + short + { candidates: [if each.type == 'linear_probe' then each + short else each for each in harden.candidates] }
