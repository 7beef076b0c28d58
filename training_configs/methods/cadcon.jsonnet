// CADCon on IMDb reviews, with MiniLM-L6 unless CADCON_BACKBONE is set. sweeps/paper/ has the paper's settings.
local cadcon = import 'cadcon.libsonnet';

local backbone = cadcon.backbone_from_env('minilm');
// The paper's weight of 0.9 is for RoBERTa. MiniLM's triplet gradient starts about a hundred times as large as that of
// the cross-entropy, so 0.01 evens them. That is also the safe choice for a backbone that has not been measured.
local robertas = [cadcon.backbones[key].name for key in ['distilroberta', 'roberta_base', 'roberta_large']];

cadcon.datasets.imdb_mixtral
+ cadcon.tuning.standard(backbone)
+ cadcon.rewrites.checked(cadcon.rewrites.sentiment_checks)
+ cadcon.methods.cadcon(if std.member(robertas, backbone.name) then 0.9 else 0.01, loss={ hinge: 'batch' })
