// Ablation: BERT-base, plus each counterfactual statement of the training split by way of Chinese. The paper added
// 1,000 that its authors had looked over; nobody looks at these.
(import 'detect_bert.jsonnet') + { augmenters: [{ type: 'back_translation', labels: ['counterfactual'], pivot: 'zh' }] }
