// Data sets from the catalogue, each with its test sets. The hidden field `task` holds what the other parts of the
// library need to know of the data. Every key of it is optional:
//
//   name           what an LLM is told that the task is
//   rewrite        the labels whose texts an LLM rewrites
//   label_words    the verbalizer of prompt-based fine-tuning
//   max_length     in tokens
//   epochs         on the full data
//   k, weight      CADCon's, from the paper's Table 8
//   c2l_weight     C2L's
local sentiment = { name: 'sentiment analysis', label_words: { negative: ['negative'], positive: ['positive'] } };
local sexism = {
  name: 'sexism detection',
  rewrite: ['sexist'],
  label_words: { 'non-sexist': ['nonsexism'], sexist: ['sexism'] },
};

local path(name, split) = 'catalogue:%s/%s' % [name, split];
local out_of_domain(names) = { [name]: { path: path(name, 'test'), kind: 'out_of_domain' } for name in names };

// Whoever wrote the training rewrites, validation and tests use people's, so that all methods are judged alike.
local paired(name, human, others) = {
  train_data_path: path(name, 'train'),
  validation_data_path: path(human, 'validation'),
  test_sets: {
    test: { path: path(human, 'test') },
    cf_train: { path: path(human, 'train_rewrites'), kind: 'counterfactual' },
  } + out_of_domain(others),
};
local imdb(name) = paired(name, 'imdb_human', ['yelp', 'sst2', 'finefood', 'tweet']) + {
  task:: sentiment { epochs: 5, k: 8, weight: 0.9 },
};
local posts(name) = paired(name, 'sexism_human', ['sexist_workplace']) + {
  task:: sexism { epochs: 5, weight: 0.5 },
};

// One of three domains, tested on the other two. It has no rewrites.
local domain(name) = {
  train_data_path: path(name, 'train'),
  test_sets: { test: { path: path(name, 'test') } }
             + out_of_domain(std.setDiff(['finefood', 'imdb_full', 'sst2'], [name])),
};

{
  imdb_human: imdb('imdb_human'),
  imdb_mixtral: imdb('imdb_mixtral'),
  sexism_human: posts('sexism_human'),
  sexism_chatgpt: posts('sexism_chatgpt'),

  sst2: domain('sst2') + { validation_data_path: path('sst2', 'validation'), task:: sentiment { k: 1, weight: 0.1 } },
  imdb_full: domain('imdb_full') + { validation_fraction: 0.2, task:: sentiment { k: 8, weight: 0.9, c2l_weight: 1 } },
  finefood: domain('finefood') + { validation_fraction: 0.2, task:: sentiment { k: 5, weight: 0.1 } },

  quickstart: {
    train_data_path: path('quickstart', 'train'),
    validation_data_path: path('quickstart', 'validation'),
    test_sets: { test: { path: path('quickstart', 'test') } },
    task:: sentiment { max_length: 64, epochs: 4 },
  },
}
