"""Named spans in a text: their tokens, their decoding, their files, and counterfactual statements in documents."""
