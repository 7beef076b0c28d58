"""Cloze prompts: templates, verbalizers, and the bridge to OpenPrompt."""
