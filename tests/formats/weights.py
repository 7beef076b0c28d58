"""Weights by formula, so that a stored run can be tested with none in the repository."""

from tests.support import tiny_tokenizer


def write_weights(folder):
    """For the config.json in `folder`, with the tokenizer that belongs to it."""
    import torch
    from safetensors.torch import save_file
    from transformers import AutoConfig, AutoModelForSequenceClassification

    network = AutoModelForSequenceClassification.from_config(AutoConfig.from_pretrained(folder))
    weights = {
        name: (torch.arange(tensor.numel(), dtype=torch.float64) ** 1.5 + len(name)).sin().view(tensor.shape).float()
        / 2
        for name, tensor in network.state_dict().items()
    }
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    tiny_tokenizer(byte_level=False).backend_tokenizer.save(str(folder / "tokenizer.json"))


def write_graph(path, text, shapes):
    """`text` is an ONNX graph that takes each of its weights, those named in `shapes`, as an input."""
    import numpy as np
    import onnx

    model = onnx.parser.parse_model(text)
    for name, shape in shapes.items():
        values = np.sin(np.arange(np.prod(shape)) ** 1.5 + len(name)).reshape(shape) / 2
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
        model.graph.input.remove(next(each for each in model.graph.input if each.name == name))
    onnx.save(model, path)
