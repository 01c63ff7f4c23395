"""Follows serve.py. Exports a network with random weights to ONNX, and then checks and times it.

The first request describes the network, and names a folder for model.onnx and each input's bytes. It is
answered with the inputs' shapes. The second says that our outputs are there too, and is answered with
both sides' errors against float64.
"""
import copy
import pathlib

from torch import nn

torch.manual_seed(1)
torch.set_grad_enabled(False)


def resnet50(request):
    from torchvision.models.resnet import Bottleneck, ResNet
    tiny, batch = request["Tiny"], request["Batch"]
    model = ResNet(Bottleneck, [1, 2, 1, 1], 10, width_per_group=8) if tiny else ResNet(Bottleneck, [3, 4, 6, 3])
    side = 32 if tiny else 224

    def images(n):  # with patches of colour, so that their scores differ
        return torch.randn(n, 3, side, side) + nn.functional.interpolate(torch.randn(n, 3, 2, 2), side)

    for name, layer in model.named_modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
            layer.bias.normal_(0, 0.1)
            layer.weight.uniform_(0.5, 1.5).mul_(0.2 if name.endswith("bn3") else 1)  # as in training, a block adds little
    model(images(16 if tiny else 4))  # which sets the running statistics
    return model, [images(batch)]


class Bert(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x, mask=None):
        if mask is None:
            return self.model.encoder(x).last_hidden_state
        # Exported SDPA turns a mask into float32, and so everything after it.
        self.model.set_attn_implementation("eager" if torch.jit.is_tracing() else "sdpa")
        return self.model(input_ids=x, attention_mask=mask).last_hidden_state


def bert_base(request):
    import transformers
    tiny = dict(vocab_size=50, hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=64, initializer_range=0.1)
    config = transformers.BertConfig(attn_implementation="sdpa", **(tiny if request["Tiny"] else {}))
    model, shape = Bert(transformers.BertModel(config, add_pooling_layer=False)), (request["Batch"], request["Tokens"])
    for name, parameter in model.named_parameters():
        if parameter.dim() == 1:
            parameter.add_(torch.randn_like(parameter), alpha=0.1)
        elif "query" in name or "key" in name:
            parameter.normal_(0, config.hidden_size ** -0.5)  # or every key would weigh the same
    if not request["Whole"]:
        return model, [torch.randn(*shape, config.hidden_size)]
    lengths = torch.randint(1, shape[1] + 1, (shape[0], 1))
    return model, [torch.randint(config.vocab_size, shape), (torch.arange(shape[1]) < lengths).long()]


def cast(inputs, dtype):
    return [x.to(dtype) if x.is_floating_point() else x for x in inputs]


def raw(x):
    return x.contiguous().view(torch.uint8).numpy().tobytes()


class Network:
    def export(self, request):
        self.folder, self.dtype = pathlib.Path(request["Folder"]), TYPES[request["Type"]]
        model, inputs = {"resnet50": resnet50, "bert-base": bert_base}[request["Name"]](request)
        self.model, self.inputs = model.eval().to(self.dtype), cast(inputs, self.dtype)
        names = [f"input_{i}" for i in range(len(inputs))]
        # The CPU traces one item. Folding would work out the batch norms in 16 bits.
        torch.onnx.export(self.model, tuple(x[:1] for x in self.inputs), str(self.folder / "model.onnx"), dynamo=False, opset_version=17,
                          do_constant_folding=False, input_names=names, dynamic_axes={name: {0: "batch"} for name in names})
        for name, x in zip(names, self.inputs):
            (self.folder / name).write_bytes(raw(x))
        return None, False, [x.shape for x in self.inputs]

    def judge(self):
        model, inputs = self.model.to(device), [x.to(device) for x in self.inputs]
        torch.backends.cudnn.benchmark = False  # searching for the reference's algorithms would only take time
        want = copy.deepcopy(model).double()(*cast(inputs, torch.float64))
        torch.backends.cudnn.benchmark = True
        if inputs[0].dim() == 4:
            model, inputs = model.to(memory_format=torch.channels_last), [inputs[0].to(memory_format=torch.channels_last)]
        ours = torch.frombuffer(bytearray((self.folder / "output").read_bytes()), dtype=self.dtype).to(device).view(want.shape)
        return lambda: model(*inputs), True, verdict([ours], [model(*inputs)], [want])


network = Network()
serve(lambda request: network.export(request) if request else network.judge())
