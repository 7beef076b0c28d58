// The audit's defaults. To add a detector: (import 'lib/audit.libsonnet') + { detectors+: ['mine'] }
// A strength is the share of the uncertainty about the label that a finding takes away.
{
  // In order: each sees the findings of those before it. `cadcon list detectors` describes them.
  detectors: [
    { type: 'terms', top: 60, survival: 0.9 },
    { type: 'near_cues' },
    { type: 'synonyms', min_strength: 0.02, alike: [0.4, 0.55] },
    { type: 'asides', min_strength: 0.01, alike: 0.3, most_words: 7 },
    { type: 'recheck', min_strength: 0.1 },
    { type: 'overlaps' },
    { type: 'named' },
    { type: 'classes', min_strength: 0.01, min_texts: 20 },
    { type: 'style', min_strength: 0.01 },
  ],
  verdict_policy: {
    type: 'rules',

    // Meaning, in standard deviations of random words: by the texts that lack the term, or by the label's name.
    means: 2.0,  // a cue from here
    means_by_name: 2.5,
    leans: 1.0,  // unsure from here
    leans_by_name: 1.5,
    near_name: 2.0,
    no_lean: 0.5,  // unrelated to the label below this
    members_mean: 0.8,  // a class whose members suit their labels so well is unsure
    hashtags_mean: 0.55,  // the same for hashtags, which are written to say something
    near_cue: 0.5,  // a word with this cosine to a cue of its label is unsure

    // Strengths.
    strong: 0.02,  // a weaker word is no shortcut by its meaning, unless it marks its label
    strong_name: 0.03,  // of one name, or of them all
    strong_class_or_style: 0.04,  // and of a group of synonyms
    style_share: 0.25,  // a style needs this share of the strength of all the words together
    slight: 0.1,  // below this, a smaller lean explains the tie
    overwhelming: 0.2,  // from here, only a cue's meaning does

    // AUCs of a text's other words.
    entangled: 0.8,  // they show that the term is there
    bound: 0.7,  // they come with it, so a slight tie is unsure
    supported: 0.6,  // they show the label without it

    settles: 0.75,  // an entangled term is a topic if it goes less far than this from the base rate to certainty
    marks_share: 0.2,  // a term marks its label if it is in this share of its texts,
    marks_ratio: 4.0,  // and so many times as common there as elsewhere
    boilerplate_words: 4,
    min_texts: 10,  // a rarer word, name or phrase is no shortcut, unless rewrites or another domain show it
    use_target: true,  // a topic that the target texts lack is a shortcut, and so is a weak word that spread in them
  },
}
