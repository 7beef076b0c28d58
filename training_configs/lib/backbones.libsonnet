// Each backbone with a learning rate that suits its size.
{
  minilm: { name: 'sentence-transformers/all-MiniLM-L6-v2', learning_rate: 5e-5 },
  distilroberta: { name: 'distilbert/distilroberta-base', learning_rate: 3e-5 },
  bert_base: { name: 'google-bert/bert-base-uncased', learning_rate: 2e-5 },
  roberta_base: { name: 'FacebookAI/roberta-base', learning_rate: 2e-5 },
  roberta_large: { name: 'FacebookAI/roberta-large', learning_rate: 1e-5 },
  minilm_multilingual: { name: 'sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2', learning_rate: 4e-5 },
  xlm_roberta_base: { name: 'FacebookAI/xlm-roberta-base', learning_rate: 2e-5 },
}
