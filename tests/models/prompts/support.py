from cadcon_plugin import Example, Model

PAPER = 'It was {"mask"}. {"placeholder":"text_a"}'
WORDS = {"negative": ["bad"], "positive": ["good"]}
EXAMPLES = [
    Example("the film was awful", id="1", label="negative"),
    Example("A great story, and it has a good cast!", id="2", label="positive"),
]


def prompt_config(backbone, template=PAPER, verbalizer=None, **settings):
    return {
        "type": "prompt_classifier",
        "backbone": backbone,
        "template": {"text": template} if isinstance(template, str) else template,
        "verbalizer": verbalizer or {"label_words": WORDS},
        "max_length": 32,
    } | settings


def prompt_model(backbone, template=PAPER, verbalizer=None, examples=EXAMPLES, **settings):
    model = Model.from_config(prompt_config(backbone, template, verbalizer, **settings))
    model.initialize(examples)
    return model.eval()
