// The accuracies that the CADCon paper prints, by table, row and the column of `cadcon report`.
// null stands for a figure that is illegible in our copy.
local row(columns, percents) = {
  [columns[at]]: percents[at] / 100
  for at in std.range(0, std.length(columns) - 1)
  if percents[at] != null
};
local mean(percents) = { 'out-of-domain mean': std.avg(percents) / 100 };

local in_domain = ['test original', 'test counterfactual', 'cf_train'];
local sentiment(percents) = row(in_domain + ['yelp', 'sst2', 'finefood', 'tweet'], percents) + mean(percents[3:]);
local sexism(percents) = row(in_domain + ['sexist_workplace'], percents);

// In the paper's order: S→I, S→F, I→S, I→F, F→S, F→I.
local table4 = {
  plain: [91.67, 93.08, 89.16, 91.13, 82.48, 90.22],
  supcon: [90.82, 89.64, 91.21, 94.95, 73.40, 89.68],
  c2l: [90.52, 91.61, 89.90, 94.64, 81.18, 90.50],
  eda: [91.64, 93.51, 90.76, 94.12, 80.18, 89.29],
  ssmba: [90.71, 90.78, 94.21, 93.96, 78.75, 89.31],
  cadcon: [89.58, 93.75, 90.88, 94.96, 87.30, 89.76],
};
local domains(first, targets) =
  std.mapWithKey(function(_, all) row(targets, all[first:first + 2]) + mean(all[first:first + 2]), table4);

{
  table1: {
    plain: sentiment([93.85, 93.31, 89.75, 95.38, 86.00, 95.65, 78.75]),
    supcon: sentiment([93.85, 88.11, 84.20, 95.26, 86.20, 95.32, 74.90]),
    c2l: sentiment([93.92, 91.67, 89.55, 95.22, 88.47, 95.32, 80.66]),
    eda: sentiment([94.33, 93.51, 91.88, 95.59, 89.22, 95.71, 80.31]),
    ssmba: sentiment([93.60, 92.69, 89.06, 95.90, 89.40, 96.12, 78.75]),
    auggpt: sentiment([93.37, 91.46, 87.97, 95.32, 90.21, 94.18, 78.66]),
    human_cad: sentiment([93.17, 97.47, 99.02, 92.16, 88.65, 94.26, 80.66]),
    core_cad: sentiment([90.64, 95.42, 92.35, 90.32, 87.86, 92.18, 87.39]),
    cadcon: sentiment([93.37, 95.83, 95.04, 95.29, 91.07, 94.89, 88.62]),
  },
  table2: {
    plain: sexism([92.69, 49.23, 45.14, 81.00]),
    supcon: sexism([91.79, 22.56, 20.21, 76.28]),
    c2l: sexism([93.21, null, 30.76, null]),
    eda: sexism([91.67, null, 28.99, null]),
    ssmba: sexism([92.82, 25.64, 19.18, 79.36]),
    auggpt: sexism([92.31, 29.23, 23.39, 78.83]),
    human_cad: sexism([91.79, 91.80, 98.04, 83.11]),
    cadcon: sexism([90.13, 88.97, 88.10, 82.82]),
  },
  table3: {
    plain: sentiment([92.21, 90.33, 90.95, 93.54, 82.61, 94.85, 72.41]),
    supcon: sentiment([91.52, 90.45, 91.38, 95.31, 84.16, 95.28, 73.51]),
    eda: sentiment([91.02, 91.64, 92.71, 94.18, 84.34, 94.79, 71.00]),
    ssmba: sentiment([92.25, 92.13, 92.55, 93.91, 84.70, 95.28, 74.63]),
    auggpt: sentiment([92.13, 92.30, 92.69, 92.68, 81.55, 94.64, 70.53]),
    human_cad: sentiment([91.19, 93.16, 93.61, 94.01, 85.13, 94.96, 78.45]),
    core_cad: sentiment([91.76, 92.95, 93.09, 93.36, 88.30, 93.72, 81.50]),
    cadcon: sentiment([91.11, 91.93, 93.09, 95.28, 89.59, 95.37, 82.23]),
  },
  'table4/sst2': domains(0, ['imdb_full', 'finefood']),
  'table4/imdb_full': domains(2, ['sst2', 'finefood']),
  'table4/finefood': domains(4, ['sst2', 'imdb_full']),
  table5: {
    human_cad: mean([88.93]),
    core_cad: mean([89.44]),
    gpt_cad: mean([89.63]),
    human_cadcon: mean([90.08]),
    core_cadcon: mean([89.33]),
    cadcon_chat: mean([91.46]),
    cadcon_eda: mean([91.41]),
    cadcon_variant: mean([90.61]),
    cadcon: mean([92.47]),
  },
}
