"""Language models that answer prompts, and the cache that makes each answer a one-time cost."""
