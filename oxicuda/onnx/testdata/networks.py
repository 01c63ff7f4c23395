"""Exports small networks from PyTorch, with both of its exporters, and records what it computes.

Run it in this folder. It needs torch, torchvision, transformers and onnxscript, and writes networks.zip:
for each network, script.onnx and dynamo.onnx, and for each run N, N/input_I.npy and N/output_I.npy.
"""
import io
import zipfile

import numpy
import onnx
import torch
import transformers
from torch import nn
from torchvision.models import mobilenetv2, mobilenetv3, resnet
from torchvision.ops import Conv2dNormActivation


def conv(inputs, outputs, size=3, stride=1, activation=nn.ReLU):
    return Conv2dNormActivation(inputs, outputs, size, stride, activation_layer=activation)


def classifier(channels):
    return nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 5)


def narrow_resnet():
    return nn.Sequential(
        conv(3, 8, 7, 2), nn.MaxPool2d(3, 2, 1),
        resnet.Bottleneck(8, 4, 2, conv(8, 16, 1, 2, None)), resnet.Bottleneck(16, 4), *classifier(16))


def mobilenet_v2():
    block = mobilenetv2.InvertedResidual
    return nn.Sequential(conv(3, 4, 3, 2, nn.ReLU6), block(4, 8, 2, 2), block(8, 8, 1, 2), *classifier(8))


def mobilenet_v3():
    config = mobilenetv3.InvertedResidualConfig(8, 3, 16, 8, True, "HS", 1, 1, 1.0)
    return nn.Sequential(conv(3, 8, 3, 2, nn.Hardswish), mobilenetv3.InvertedResidual(config, nn.BatchNorm2d), *classifier(8))


class Bert(nn.Module):
    def __init__(self, attention):
        super().__init__()
        self.bert = transformers.BertModel(transformers.BertConfig(
            vocab_size=20, hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=24,
            max_position_embeddings=12, initializer_range=0.3, attn_implementation=attention))

    def forward(self, ids, mask):
        out = self.bert(input_ids=ids, attention_mask=mask)
        return out.last_hidden_state, out.pooler_output


class Yolo(nn.Module):
    """A split block, a pyramid of pools, an upsampled branch, and boxes decoded from distributions."""

    def __init__(self):
        super().__init__()
        silu = lambda *args: conv(*args, activation=nn.SiLU)
        self.stem, self.inner, self.join = silu(3, 8, 3, 2), silu(4, 4), silu(12, 8, 1)
        self.down, self.pool, self.pyramid = silu(8, 4, 3, 2), nn.MaxPool2d(3, 1, 1), silu(8, 4, 1)
        self.head, self.expect = nn.Conv2d(12, 4 * 3 + 2, 1), nn.Conv2d(3, 1, 1, bias=False)

    def forward(self, x):
        a, b = self.stem(x).chunk(2, 1)
        fine = self.join(torch.cat([a, b, b + self.inner(b)], 1))
        coarse = self.down(fine)
        coarse = self.pyramid(torch.cat([coarse, self.pool(coarse)], 1))
        both = torch.cat([fine, nn.functional.interpolate(coarse, scale_factor=2.0)], 1)
        boxes, classes = self.head(both).flatten(2).split([12, 2], 1)
        low, high = self.expect(boxes.view(len(x), 4, 3, -1).transpose(1, 2).softmax(1)).squeeze(1).chunk(2, 1)
        return torch.cat([(high - low) / 2, (high + low) * 8, classes.sigmoid()], 1)


class Crnn(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(1, 4, 3, padding=1), nn.LeakyReLU(0.2), nn.MaxPool2d(2), conv(4, 8), nn.MaxPool2d((2, 1)))
        self.lstm, self.letters = nn.LSTM(8, 4, bidirectional=True), nn.Linear(8, 6)

    def forward(self, x):
        return self.letters(self.lstm(self.features(x).squeeze(2).permute(2, 0, 1))[0]).log_softmax(2)


def images(*shapes):
    return [(torch.randn(shape),) for shape in shapes]


def sentences(*lengths):
    ids = torch.randint(20, (len(lengths), max(lengths)))
    return ids, (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).long()


def roughen(model):
    """Makes every norm and bias matter, and keeps signals from fading."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
        if isinstance(layer, (nn.BatchNorm2d, nn.LayerNorm)):
            layer.weight.uniform_(0.5, 1.5)
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.3)
            layer.running_var.uniform_(0.5, 1.5)
        if isinstance(getattr(layer, "bias", None), torch.Tensor):
            layer.bias.normal_(0, 0.3)
    return model.eval()


def export(model, inputs, dynamic, dynamo, opset):
    names = [f"input_{i}" for i in range(len(inputs))]
    if dynamo:
        shapes = tuple(dynamic for _ in names) if dynamic else None
        proto = torch.onnx.export(model, inputs, input_names=names, dynamic_shapes=shapes, verbose=False).model_proto
    else:
        file = io.BytesIO()
        torch.onnx.export(model, inputs, file, dynamo=False, opset_version=opset, input_names=names,
                          dynamic_axes={name: dynamic for name in names})
        proto = onnx.load_from_string(file.getvalue())
    graph = proto.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # stack traces, with paths
    return proto.SerializeToString()


def put(archive, name, data):
    if isinstance(data, torch.Tensor):
        file = io.BytesIO()
        numpy.save(file, data.contiguous().numpy())
        data = file.getvalue()
    archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)


def main():
    torch.manual_seed(1)
    batch, text = {0: "batch"}, {0: "batch", 1: "tokens"}
    networks = {  # the opset is the older exporter's; before 17 it spells out layer norms
        "resnet": (narrow_resnet(), images((2, 3, 14, 14), (1, 3, 14, 14)), batch, 17),
        "mobilenet_v2": (mobilenet_v2(), images((2, 3, 8, 8)), {}, 13),
        "mobilenet_v3": (mobilenet_v3(), images((2, 3, 8, 8)), {}, 13),
        "bert": (Bert("sdpa"), [sentences(7, 4), sentences(3)], text, 14),
        "bert_eager": (Bert("eager"), [sentences(5, 2, 4)], text, 17),
        "yolo": (Yolo(), images((1, 3, 8, 8)), {}, 12),
        "crnn": (Crnn(), images((2, 1, 4, 10)), {}, 11),
    }
    with zipfile.ZipFile("networks.zip", "w") as archive, torch.no_grad():
        for name, (model, runs, dynamic, opset) in networks.items():
            roughen(model)
            for run, inputs in enumerate(runs):
                outputs = model(*inputs)
                for kind, tensors in ("input", inputs), ("output", outputs if isinstance(outputs, tuple) else [outputs]):
                    for i, tensor in enumerate(tensors):
                        put(archive, f"{name}/{run}/{kind}_{i}.npy", tensor)
            for exporter in "script", "dynamo":
                put(archive, f"{name}/{exporter}.onnx", export(model, runs[0], dynamic, exporter == "dynamo", opset))


main()
