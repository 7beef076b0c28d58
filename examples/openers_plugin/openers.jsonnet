(import 'harden.jsonnet') + { detectors+: ['openers'], candidates+: ['ignore_openers'] }
