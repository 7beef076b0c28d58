"""From texts to hidden states: tokens, pretrained backbones and the padding-free forward."""
