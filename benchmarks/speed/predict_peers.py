"""Other ways to serve a run's model. Each gives a function from texts to label numbers for each of its settings.

    pip install sentence-transformers openvino nncf

The ONNX Runtime and OpenVINO models are quantized as Optimum does it, and called with no wrapper around them.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

BATCH_SIZES = (1, 4, 16, 64)
INPUTS = ("input_ids", "attention_mask", "token_type_ids")


class Peers:
    """`work` keeps the converted models, and `samples` are the texts that static quantization measures."""

    def __init__(self, folder, work, samples):
        self.folder, self.work, self.samples = folder, work, samples
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.threads = torch.get_num_threads()

    def network(self, **settings):
        return AutoModelForSequenceClassification.from_pretrained(self.folder, **settings).eval()

    def sorted_loop(self, logits, size, workers, texts):
        ids = self.tokenizer(texts, truncation=True)["input_ids"]
        order = np.argsort([len(each) for each in ids])

        def answers(start):
            rows = [ids[row] for row in order[start : start + size]]
            padded = np.array([row + [self.tokenizer.pad_token_id] * (len(rows[-1]) - len(row)) for row in rows])
            mask = np.arange(padded.shape[1]) < np.array([len(row) for row in rows])[:, None]
            return logits(dict(zip(INPUTS, (padded, mask.astype(np.int64), 0 * padded), strict=True))).argmax(-1)

        with ThreadPoolExecutor(workers) as pool:
            parts = list((pool.map if workers > 1 else map)(answers, range(0, len(texts), size)))
        return np.concatenate(parts)[np.argsort(order)]

    def loop(self, dtype):
        network = self.network(dtype=dtype)

        @torch.inference_mode()
        def logits(inputs):
            return network(**{name: torch.from_numpy(each) for name, each in inputs.items()}).logits.float().numpy()

        return {f"batch {size}": partial(self.sorted_loop, logits, size, 1) for size in BATCH_SIZES}

    def sentence_transformers(self):
        from sentence_transformers import SentenceTransformer
        from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

        network = self.network()
        modules = [Transformer(str(self.folder)), Pooling(network.config.hidden_size, "cls")]
        encoder = SentenceTransformer(modules=modules, device="cpu")

        @torch.inference_mode()
        def answers(size, texts):
            vectors = encoder.encode(texts, batch_size=size, convert_to_tensor=True)
            return network.classifier(network.base_model.pooler(vectors[:, None])).argmax(-1).numpy()

        return {f"batch {size}": partial(answers, size) for size in BATCH_SIZES}

    def in_streams(self, start):
        """One stream on all threads, or a stream on each."""
        streams = {count: start(count) for count in {1, self.threads}}
        return {
            f"batch {size}, streams {count}": partial(self.sorted_loop, streams[count], size, count)
            for count, size in product(streams, BATCH_SIZES)
        }

    def float_graph(self):
        path = self.work / "stock.onnx"
        if not path.exists():
            inputs = self.tokenizer(self.samples[:2], padding=True, return_tensors="pt")
            torch.onnx.export(
                self.network(attn_implementation="eager"),
                tuple(inputs[name] for name in INPUTS),
                path,
                input_names=list(INPUTS),
                dynamic_axes={name: {0: "batch", 1: "length"} for name in INPUTS},
                dynamo=False,
            )
        return path

    def onnx_runtime_int8(self):
        import onnx
        import onnxruntime
        from onnxruntime.quantization import quantize_dynamic
        from onnxruntime.transformers.optimizer import optimize_model

        path = self.work / "stock-int8.onnx"
        if not path.exists():
            config = self.network().config
            fused = optimize_model(
                str(self.float_graph()), "bert", config.num_attention_heads, config.hidden_size
            ).model
            floats = {"DefaultTensorType": onnx.TensorProto.FLOAT}
            quantize_dynamic(fused, path, per_channel=True, extra_options=floats)

        def start(streams):
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = self.threads // streams
            session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
            kinds = {each.name: np.int32 if "32" in each.type else np.int64 for each in session.get_inputs()}
            return lambda inputs: session.run(None, {name: inputs[name].astype(kinds[name]) for name in kinds})[0]

        return self.in_streams(start)

    def openvino(self, precision):
        import nncf
        import openvino

        path = self.work / f"stock-{precision}.xml"
        if not path.exists():
            model = openvino.convert_model(self.float_graph())
            if precision == "int8":
                samples = [dict(self.tokenizer([text], truncation=True, return_tensors="np")) for text in self.samples]
                model = nncf.quantize(model, nncf.Dataset(samples), model_type=nncf.ModelType.TRANSFORMER)
            openvino.save_model(model, path, compress_to_fp16=False)

        def start(streams):
            settings = {"NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": self.threads}
            # Left to itself, it computes in bf16 whatever is not in int8, if the CPU can.
            settings |= {"INFERENCE_PRECISION_HINT": "f32"} if precision == "fp32" else {}
            compiled, own = openvino.compile_model(path, "CPU", settings), threading.local()

            def logits(inputs):
                if not hasattr(own, "request"):
                    own.request = compiled.create_infer_request()
                return own.request.infer(inputs)[0]

            return logits

        return self.in_streams(start)
