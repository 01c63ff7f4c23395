"""Writes layers.json.gz: nodes that ONNX's own cases leave out, with what ONNX's reference, ONNX Runtime or PyTorch makes of them."""
import base64
import gzip
import json
import pathlib

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

F, rng, cases = np.float32, np.random.default_rng(1), []


class Weight:
    """An operand that the model holds."""

    def __init__(self, value, dtype=None):
        self.value = np.asarray(value, dtype)


def f(*shape):
    return (rng.integers(-16, 17, shape) / 16).astype(F)


def w(*shape):
    return Weight(f(*shape))


def codes(dtype, *shape):
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape).astype(dtype)


def i32(*values):
    return np.array(values, np.int32)


def by_onnx(model, inputs):
    return ReferenceEvaluator(model).run(None, inputs)


def by_runtime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def case(name, op, *operands, outputs="y", opset=21, by=by_runtime, slack=0, **attributes):
    domain, _, op = op.rpartition(".")
    names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    inputs = {n: np.asarray(x) for n, x in zip(names, operands) if n and not isinstance(x, Weight)}
    weights = [numpy_helper.from_array(x.value, n) for n, x in zip(names, operands) if isinstance(x, Weight)]
    outputs = outputs.split(",")
    wanted = [n for n in outputs if n]

    def declared(values):
        return [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(x.dtype), None) for n, x in values.items()]

    def model(results):
        graph = helper.make_graph([helper.make_node(op, names, outputs, domain=domain, **attributes)], name, declared(inputs), results, weights)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)])

    def encoded(values):
        return {n: base64.b64encode(numpy_helper.from_array(x).SerializeToString()).decode() for n, x in values.items()}

    results = dict(zip(wanted, by(model([helper.make_empty_tensor_value_info(n) for n in wanted]), inputs)))
    data = base64.b64encode(model(declared(results)).SerializeToString()).decode()
    cases.append({"Name": name, "Model": data, "Inputs": encoded(inputs), "Outputs": encoded(results), "Slack": slack})


U8, I8, MS = np.uint8, np.int8, "com.microsoft."

case("gemm scaled", "Gemm", f(5, 3), w(4, 5), w(3, 1), transA=1, transB=1, alpha=0.5, beta=2.0)
case("gemm without a product", "Gemm", f(3, 5), w(5, 4), w(4), alpha=0.0, by=by_onnx)
case("conv same with groups", "Conv", f(1, 4, 6, 7), w(6, 2, 2, 3), w(6), group=2, strides=[2, 2], auto_pad="SAME_LOWER")
case("conv transposed to a shape", "ConvTranspose", f(1, 2, 3, 4), w(2, 3, 3, 3), w(3), strides=[2, 2], output_shape=[6, 8])
case("conv transposed with output padding", "ConvTranspose", f(1, 2, 5), w(2, 1, 3), strides=[3], pads=[1, 0], output_padding=[2], group=2)
case("max pool indices", "MaxPool", f(2, 2, 3, 4, 5), outputs="y,i", kernel_shape=[2, 2, 2], strides=[1, 2, 2], storage_order=1)
case("average pool overhanging", "AveragePool", f(1, 2, 6, 6), kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
case("global lp pool", "GlobalLpPool", f(2, 3, 4, 4), p=3)
case("lrn", "LRN", f(2, 6, 2, 2), size=3, alpha=0.5)
case("softmax of rows", "Softmax", f(2, 3, 4), opset=11, axis=1)
case("softmax in float64", "Softmax", f(2, 3, 4).astype(np.float64), axis=1)
case("layer norm with a scale for each item", "LayerNormalization", f(2, 3, 4), w(2, 1, 4), w(1), outputs="y,,d")
case("layer norm without epsilon", "LayerNormalization", f(3, 8) / 64, w(8), epsilon=0.0)
case("batch norm of each place", "BatchNormalization", f(2, 3, 2), w(3, 2), w(3, 2), w(3, 2), Weight(f(3, 2) + 2), opset=7, spatial=0)
case("lp norm of negatives", "LpNormalization", f(3, 4), p=1, axis=0)

qkv = lambda queries, keys, size=8: (f(2, 4, queries, size), f(2, 2, keys, size), f(2, 2, keys, 4))
padding = np.zeros((2, 1, 3, 5), F)
padding[0, 0, 1] = padding[1, 0, :, 3:] = np.finfo(F).min
case("attention to only padding", "Attention", *qkv(3, 5), padding, opset=23, by=by_onnx)
case("attention with a large head", "Attention", f(1, 1, 2, 260), f(1, 1, 3, 260), f(1, 1, 3, 2), opset=23, by=by_onnx)
case("attention after a cache", "Attention", *qkv(2, 2), None, f(2, 2, 3, 8), f(2, 2, 3, 4), outputs="y,k,v", opset=23, is_causal=1, by=by_onnx)


def in_a_cache(_, x):
    q, k, v, lengths = (torch.tensor(a) for a in x.values())
    seen = torch.arange(6) <= torch.arange(2)[:, None] + lengths.view(2, 1, 1, 1) - 2
    return [torch.nn.functional.scaled_dot_product_attention(q, k, v, seen, enable_gqa=True).numpy()]


for name, cap in ("attention within a cache", 0.0), ("attention within a cache, in steps", 1e4):
    case(name, "Attention", *qkv(2, 6), None, None, None, np.array([5, 3]), opset=24, is_causal=1, softcap=cap, by=in_a_cache)


def recurrent(name, op, gates, ways, *more, **attributes):
    operands = f(4, 3, 2), w(ways, gates * 5, 2), w(ways, gates * 5, 5), w(ways, gates * 10), i32(4, 1, 3), f(ways, 3, 5)
    case(name, op, *operands, *more, outputs="y,h,c" if op == "LSTM" else "y,h", hidden_size=5, **attributes)


both = {"direction": "bidirectional"}
recurrent("lstm both ways", "LSTM", 4, 2, f(2, 3, 5), **both)
recurrent("lstm with peepholes", "LSTM", 4, 2, f(2, 3, 5), w(2, 15), **both)
recurrent("lstm clipped and coupled", "LSTM", 4, 1, f(1, 3, 5), clip=0.6, input_forget=1, direction="reverse")
recurrent("lstm of other functions", "LSTM", 4, 1, activations=["HardSigmoid", "LeakyRelu", "Softsign"], activation_alpha=[0.3, 0.1], activation_beta=[0.4])
recurrent("gru both ways", "GRU", 3, 2, linear_before_reset=1, **both)
recurrent("gru that resets early", "GRU", 3, 2, **both)
recurrent("gru clipped", "GRU", 3, 1, linear_before_reset=1, clip=0.6)
recurrent("rnn both ways", "RNN", 1, 2, activations=["Relu", "Tanh"], **both)

case("resize as yolo", "Resize", f(1, 3, 3, 4), None, Weight([1, 1, 2, 2], F), coordinate_transformation_mode="asymmetric", nearest_mode="floor")
case("resize by a rounded scale", "Resize", f(1, 1, 10, 5), None, Weight([1, 1, 0.7, 1.5], F), mode="linear")
case("resize channels-last bytes", "Resize", codes(U8, 1, 3, 4, 2), None, None, np.array([1, 5, 7, 2]))
case("resize in opset 10", "Resize", f(1, 1, 4, 5), Weight([1, 1, 0.6, 1.7], F), opset=10)
case("upsample", "Upsample", f(1, 2, 3, 3), opset=7, mode="linear", scales=[1.0, 1.0, 2.0, 2.0])
for mode in "linear", "nearest", "cubic":
    for pad, aligned in ("zeros", 0), ("reflection", 0), ("reflection", 1):
        def sampled(_, x):
            named = {"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode)
            return [torch.nn.functional.grid_sample(*map(torch.tensor, x.values()), named, pad, bool(aligned)).numpy()]
        case(f"grid {mode} {pad} {aligned}", "GridSample", f(2, 2, 3, 4), f(2, 3, 2, 2) * F(3.01) + F(0.01), mode=mode, padding_mode=pad, align_corners=aligned, by=sampled)
regions = np.array([[0, 0, 9, 7], [-90.2, -70.3, 60, 50], [3, 2, 3.5, 2.5], [40, 40, 50, 50]], F)
for mode in "avg", "max":
    case(f"roi {mode}", "RoiAlign", f(2, 2, 5, 6), regions, np.array([1, 0, 1, 0]), opset=16, mode=mode, output_height=2, output_width=3, spatial_scale=0.5)

corners = rng.integers(0, 40, (2, 300, 2))
boxes = np.concatenate([corners, corners + rng.integers(4, 14, (2, 300, 2))], 2).astype(F)
scores = np.array([[rng.permutation(300) for _ in range(2)] for _ in range(2)], F)
case("suppress many", "NonMaxSuppression", boxes, scores, Weight([2**62]), Weight([0.31], F), Weight([20], F))
case("suppress to a limit", "NonMaxSuppression", boxes[:1], scores[:1], np.array([70]), np.array([0.21], F))
case("suppress all", "NonMaxSuppression", boxes[:1, :4], scores[:1, :, :4], Weight([5]), Weight([0.5], F), Weight([999], F))

case("integer product", "MatMulInteger", codes(U8, 2, 5, 40), Weight(codes(I8, 40, 6)), U8(131), Weight(0, I8), by=by_onnx)
case("integer product by columns", "MatMulInteger", codes(U8, 5, 9), Weight(codes(U8, 9, 6)), U8(7), Weight(codes(U8, 6)))
case("integer conv", "ConvInteger", codes(U8, 2, 4, 5, 6), Weight(codes(U8, 6, 2, 3, 2)), U8(100), Weight(120, U8), group=2, pads=[1, 0, 1, 1], strides=[2, 1], dilations=[1, 2])
case("integer conv depthwise", "ConvInteger", codes(U8, 2, 3, 5, 5), Weight(codes(U8, 3, 1, 3, 3)), U8(9), Weight(200, U8), group=3, pads=[1] * 4)
case("linear conv", "QLinearConv", codes(U8, 1, 3, 4, 4), Weight(0.02, F), Weight(90, U8), Weight(codes(U8, 4, 3, 3, 3)), Weight([0.01, 0.02, 0.03, 0.05], F),
     Weight([128] * 4, U8), Weight(0.11, F), Weight(100, U8), Weight([900, -700, 0, 5000], np.int32), pads=[1] * 4)

case("bias gelu", MS + "BiasGelu", f(2, 3, 4), w(4))
case("fast gelu", MS + "FastGelu", f(2, 3, 4), w(4))
case("quick gelu", MS + "QuickGelu", f(2, 3, 4))
case("fused product", MS + "FusedMatMul", f(3, 2, 4), f(2, 5, 4), alpha=0.5, transB=1, transBatchA=1)
case("fused gemm", MS + "FusedGemm", f(3, 5), w(5, 4), w(4), activation="LeakyRelu", activation_alpha=0.2)
case("fused conv", MS + "FusedConv", f(1, 2, 4, 4), w(3, 2, 3, 3), w(3), f(1, 3, 2, 2), activation="Clip", activation_params=[0.0, 1.0])
case("skip norm", MS + "SkipLayerNormalization", f(2, 3, 8), f(2, 3, 8), w(8), w(8), w(8), outputs="y,,,s", epsilon=1e-5)
case("skip rms norm", MS + "SkipSimplifiedLayerNormalization", f(2, 3, 8), f(1, 3, 8), w(8), epsilon=1e-5)
seen = i32([1, 1, 1], [1, 1, 0])
case("embedding norm", MS + "EmbedLayerNormalization", i32([4, 0, 2], [1, 3, 3]), 1 - seen, w(5, 8), w(6, 8), w(2, 8), w(8), w(8), seen, outputs="y,n", epsilon=1e-5)
case("packed attention by lengths", MS + "Attention", f(2, 3, 8), w(8, 24), w(24), i32(3, 2), num_heads=2)
case("packed attention by mask", MS + "Attention", f(2, 3, 8), w(8, 20), w(20), seen, None, f(1, 2, 3, 3), num_heads=2, qkv_hidden_sizes=[8, 8, 4])
case("packed attention after a cache", MS + "Attention", f(2, 3, 8), w(8, 24), w(24), None, f(2, 2, 2, 2, 4), outputs="y,p", num_heads=2, unidirectional=1)
case("heads", MS + "MultiHeadAttention", f(2, 2, 8), f(2, 3, 8), f(2, 3, 4), w(20), seen, num_heads=2)
case("quantised attention", MS + "QAttention", codes(U8, 2, 3, 8), Weight(codes(U8, 8, 24)), w(24), F(0.005), Weight(0.004, F), i32(3, 2), U8(120), Weight(130, U8), num_heads=2)
case("dynamic product", MS + "DynamicQuantizeMatMul", f(2, 3, 8) * F(1.3) + F(0.21), Weight(codes(U8, 8, 4)), Weight([0.01, 0.02, 0.03, 0.04], F), Weight(codes(U8, 4)), w(4))
case("product to floats", MS + "MatMulIntegerToFloat", codes(U8, 3, 8), Weight(codes(U8, 8, 4)), F(0.01), Weight(0.02, F), U8(100), Weight(140, U8), w(4))
steps = [Weight(np.full((2, 12), 0.003), F), Weight(np.full((2, 12), 128), U8)]
case("quantised lstm", MS + "DynamicQuantizeLSTM", f(3, 2, 4), Weight(codes(U8, 2, 4, 12)), Weight(codes(U8, 2, 3, 12)), w(2, 24), None, None, None, None, *steps, *steps,
     hidden_size=3, slack=1 / 255, **both)  # ONNX Runtime rounds the inputs and states to bytes too


def with_zeros(model, inputs):
    """A query that sees no key gives zeros, by the specification's erratum (onnx/onnx#8068)."""
    with np.errstate(invalid="ignore"):
        return [np.nan_to_num(y) for y in by_onnx(model, inputs)]


def widened(model, inputs):
    """Computes in float32 on operands that are float16."""
    for x in model.graph.input:
        if x.type.tensor_type.elem_type == TensorProto.FLOAT16:
            x.type.tensor_type.elem_type = TensorProto.FLOAT
    by = with_zeros if model.graph.node[0].op_type == "Attention" else by_runtime  # the specification caps scores before masking them
    return [y.astype(np.float16) for y in by(model, {n: x.astype(F) if x.dtype == np.float16 else x for n, x in inputs.items()})]


def h(*shape):
    return f(*shape).astype(np.float16)


half = {"by": widened, "slack": 2**-9}  # two steps of a float16 between 1 and 2
case("half lstm", "LSTM", h(3, 2, 8), h(2, 32, 8), h(2, 32, 8), h(2, 64), hidden_size=8, **both, **half)
case("half gru", "GRU", h(3, 2, 8), h(1, 24, 8), h(1, 24, 8), h(1, 48), hidden_size=8, **half)
case("half capped attention", "Attention", h(1, 4, 3, 8), h(1, 2, 5, 8), h(1, 2, 5, 8), f(3, 5) > -0.5, opset=23, softcap=2.0, **half)
case("half antialias", "Resize", h(1, 2, 7, 9), None, None, np.array([1, 2, 3, 4]), mode="linear", antialias=1, **half)
case("half grid", "GridSample", h(1, 2, 3, 4, 5), h(1, 2, 2, 2, 3), **half)
case("half roi", "RoiAlign", h(1, 2, 5, 6), np.array([[0, 1, 5, 4]], np.float16), np.array([0]), opset=16, sampling_ratio=2, output_height=2, **half)

pathlib.Path(__file__).with_name("layers.json.gz").write_bytes(gzip.compress(json.dumps(cases).encode(), mtime=0))
