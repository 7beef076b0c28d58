// CADCon on IMDb reviews, with MiniLM-L6 unless CADCON_BACKBONE is set. paper/ has the paper's settings.
local cadcon = import 'cadcon.libsonnet';

cadcon.datasets.imdb_mixtral
+ cadcon.tuning.standard(cadcon.backbone_from_env('minilm'))
+ cadcon.rewrites.checked(cadcon.rewrites.sentiment_checks)
+ cadcon.methods.cadcon()
