"""Writes operators.tar.gz: models of one node each, at the edges that ONNX's own cases leave out.

A model's operands are the constants x0, x1 and so on. Its outputs are the node's, and then what they
should be, as constants. Those come from ONNX Runtime, or from ONNX's reference where that has no kernel.
"""
import gzip, io, pathlib, tarfile

import numpy as np
import onnxruntime as ort
from onnx import TensorProto as T, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

ort.set_default_logger_severity(4)
rng, files, MAX, MIN = np.random.default_rng(1), {}, 2**63 - 1, -2**63


def F(*shape, t="f4"): return (rng.integers(-40, 40, shape) / 8).astype(t)
def N(*shape, lo=-9, hi=9, t="i8"): return rng.integers(lo, hi, shape).astype(t)
def B(*shape): return N(*shape) > 0
def A(values, t="f4"): return np.array(values, t)


def case(op, opset, *operands, outputs=1, want=None, domain="", **attrs):
    """An operand that is a list or a number is int64."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    arrays = [numpy_helper.from_array(np.asarray(x, getattr(x, "dtype", "i8")), n) for n, x in zip(names, operands) if n]
    ys = [f"y{i}" for i in range(outputs)]
    node = helper.make_node(op, names, ys, domain=domain, **attrs)
    graph = helper.make_graph([node], "g", [], [helper.make_empty_tensor_value_info(y) for y in ys], arrays)
    opsets = [helper.make_opsetid("", opset)] + [helper.make_opsetid(domain, 1)] * bool(domain)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    try:
        want = want or ort.InferenceSession(model.SerializeToString()).run(None, {})
    except ort.capi.onnxruntime_pybind11_state.NotImplemented:
        want = ReferenceEvaluator(model).run(None, {})
    for i, y in enumerate(want):
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(y), f"want{i}"))
        model.graph.output.append(helper.make_empty_tensor_value_info(f"want{i}"))
    files[f"{op}-{opset}-{len(files)}"] = model.SerializeToString()


# Arithmetic and logic. The wide integers carry between words, and are not all float64s.
wide = A([0, -1, 7, 2**31, 2**32 - 1, -2**32, 2**53 + 1, -0x123456789ABCDEF, MAX, MIN], "i8")
for op in "Add Sub Mul Min Max Equal Less Greater LessOrEqual GreaterOrEqual".split():
    f = dict(Add=np.add, Sub=np.subtract, Mul=np.multiply, Min=np.minimum, Max=np.maximum, Equal=np.equal, Less=np.less,
             Greater=np.greater, LessOrEqual=np.less_equal, GreaterOrEqual=np.greater_equal)[op]
    case(op, 16, wide[:, None], wide, want=[f(wide[:, None], wide)])
    case(op, 16, A([[1], [2.5]]), A([1, 3, -1]))
case("Less", 13, A([np.nan, 1]), A([[np.nan], [2]]))
case("Less", 13, A([2**63, 1], "u8"), A([1, 2**63], "u8"))
case("Where", 16, B(2, 1), wide, -1)
case("Where", 9, B(3), F(2, 1), A(0))
for op, attrs in ("Div", {}), ("Mod", {}), ("Mod", {"fmod": 1}):
    case(op, 14, [[7], [-7], [6], [0]], [2, -2, 3], **attrs)
case("Div", 7, F(2, 3), A(3))
case("Add", 14, A([100, -100], "i1"), A([100, -100], "i1"))
case("Add", 14, F(0, 3), F(1, 3))
case("Mul", 14, F(2, 3, t="f2"), F(3, t="f2"))
for y in 1, 2, 3, 0.5, -1.5:
    case("Pow", 15, A([0.25, 3, 10]), A([[y]]))
case("Pow", 15, A([-2, 3]), 5)
case("Pow", 15, [3, 7, 10], A([13, 9, 2]))
for op in "Sum Mean Min Max".split():
    case(op, 8, F(2, 1), F(3), A(1), F(2, 3))
case("Sum", 13, *[F(2) for _ in range(30)])
for op in "Neg Abs Sign".split():
    case(op, 13, [-5, 0, 7])
for op in "Neg Abs Floor Ceil Round Reciprocal Relu Softplus Softsign Sigmoid HardSwish Mish Selu".split():
    case(op, 18, A([-70, -2.5, -0.5, 1.5, 2.5, 70]))
case("Sqrt", 13, A([64, 2]))
case("HardSigmoid", 7, F(8), alpha=1 / 6)
case("PRelu", 9, F(2, 3, 2, 2), F(3, 1, 1))
case("Clip", 7, F(12) * 2, min=0.0, max=6.0)
case("Clip", 7, F(12), max=1.0)
case("Clip", 11, F(12), A(2), A(1))
case("Clip", 13, [-5, 3, 90], 0, 63)
case("Clip", 13, [-5, 3, 90], None, 2)
for op in "And Or Xor".split():
    case(op, 7, A([[0], [1]], "?"), A([0, 1], "?"))
case("Not", 7, B(4))
case("BitShift", 11, A([1, 200], "u1"), A([7, 1], "u1"), direction="LEFT")
for to in T.FLOAT, T.INT32, T.BOOL, T.INT8:
    case("Cast", 13, wide, to=to)
for to in T.INT64, T.INT32, T.BOOL, T.FLOAT16:
    case("Cast", 13, A([-300.9, -0.5, 0, 2.7]), to=to)
case("Cast", 13, A([1e10, -1e15, 2**32, -2**31]), to=T.INT64)
case("Cast", 9, B(4), to=T.INT64)

# Shapes, in each opset's way.
for axis in 0, 3, -1:
    case("Flatten", 13, F(2, 3, 2), axis=axis)
case("Flatten", 9, F(2, 0, 3))
case("Squeeze", 11, N(1, 3, 1), axes=[-1])
case("Squeeze", 13, N(1, 3, 1), [0])
case("Squeeze", 13, N(1, 3, 1))
case("Unsqueeze", 11, N(2, 3), axes=[3, 0])
case("Unsqueeze", 13, N(2, 3), [-1, 1])
case("Unsqueeze", 13, 5, [0])
case("Reshape", 7, N(2, 3, 2), [0, -1])
case("Transpose", 7, N(2, 3, 2))
case("Expand", 8, N(3, 1), [2, 1, 4])
case("Expand", 13, N(1, 2), [0, 1])
for repeats in [2, 3, 1], [1, 1, 1], [2, 0, 1]:
    case("Tile", 7, N(2, 1, 3), repeats)
case("Tile", 13, N(1), [4])
case("DepthToSpace", 11, F(2, 8, 2, 3), blocksize=2, mode="CRD")
case("DepthToSpace", 7, F(2, 8, 2, 3), blocksize=2)
case("SpaceToDepth", 7, F(2, 2, 4, 6), blocksize=2)
case("ConstantOfShape", 9, [2, 3], value=numpy_helper.from_array(A([2**53 + 1], "i8")))
case("ConstantOfShape", 9, [])
case("EyeLike", 9, F(3, 4), k=-1, dtype=T.INT64)
for bounds in (0, 300, 1), (5, -7, -5), (3, 3, 1), (3, 0, 1), (2**40, 2**40 + 5, 2), (-2**31, 2**31 - 1, 2**31 + 5):
    case("Range", 11, *bounds)
case("Range", 11, A(0.5), A(4), A(0.25))
case("Slice", 9, N(4, 5), starts=[1, -3], ends=[MAX, -1])
for start, end, step in (-1, MIN, -1), (-1, -MAX, -2), (1, MAX, 2), (MAX, 0, -3), (3, 1, 1), (9, 20, 1), (MIN, MAX, 100), (4, MIN, -100), (0, 3, -1):
    case("Slice", 13, N(2, 5), [start], [end], [-1], [step])
case("Slice", 10, N(3, 2, 4), A([-1, -1], "i4"), A([-9, 0], "i4"), A([2, 0], "i4"), A([-1, -1], "i4"))
case("Slice", 13, N(0, 2), [-1], [MIN], [0], [-1])
case("Split", 11, N(2, 5), outputs=3, axis=-1, split=[2, 0, 3])
case("Split", 13, N(2, 5), [4, 1], outputs=2, axis=1)
case("Split", 7, F(4, 2), outputs=2)
case("Split", 18, F(7), outputs=3, num_outputs=3)
case("Concat", 7, N(2, 1, 2), N(2, 0, 2), N(2, 3, 2), axis=1)
case("Concat", 13, [], [4], [-1, 2], axis=-1)
case("Concat", 13, F(0, 2), F(0, 3), axis=1)
case("Pad", 7, F(2, 3), pads=[0, 1, 2, 0], value=1.5)
for mode in "constant reflect edge wrap".split():
    case("Pad", 19, N(3, 4), [2, 0, 1, 3], mode=mode)
case("Pad", 11, F(3, 4), [-1, 2, 1, -3], A([7]))
case("Pad", 18, F(3, 4), [1, 2], None, [-1])
case("Trilu", 14, B(2, 3, 4), -1, upper=0)

# Indices.
for indices in -1, [2], [0, 2], [[0, 1], [2, 3]], [3, 0, -2], [1, 1], []:
    case("Gather", 13, N(2, 4, 2), indices, axis=1)
case("Gather", 7, F(6, 3), N(2, 4, lo=0, hi=6, t="i4"))
case("GatherElements", 11, F(3, 4), N(2, 6, lo=-4, hi=4), axis=-1)
case("GatherND", 13, B(2, 3), N(2, 1, 4, 2, lo=0, hi=2))
case("GatherND", 12, F(2, 3, 4), N(2, 5, 1, lo=-3, hi=3), batch_dims=1)
case("Scatter", 9, F(2, 3), [[2], [0]], F(2, 1), axis=1)
case("ScatterND", 11, N(3, 4), [[2], [-3]], N(2, 4))
case("ScatterND", 18, F(3, 2), [[1, 1], [1, 1], [0, 0]], F(3), reduction="add")
case("ScatterElements", 18, F(4), [1, 1, -1], F(3), reduction="max")
case("OneHot", 9, [1, -1, 3], 3, A([2, 5]), want=[A([[2, 5, 2], [2, 2, 2], [2, 2, 2]])])
case("OneHot", 11, [[1, -1, 3]], [3], A([2, 5]), axis=1)
case("ReverseSequence", 10, F(3, 4, 2), [4, 1, 2], batch_axis=0, time_axis=1)

# Reductions and selections.
for op in "Sum Prod Min Max Mean".split():
    case("Reduce" + op, 11, N(2, 3, 2, lo=1), axes=[-1, 0])
    case("Reduce" + op, 18, N(4), keepdims=0)
for op in "Sum Mean L1 L2 SumSquare LogSumExp".split():
    case("Reduce" + op, 7, F(2, 3, 4), axes=[1], keepdims=0)
case("ReduceSum", 13, F(2, 0), [1])
case("ReduceProd", 13, [], keepdims=0)
case("ReduceSumSquare", 18, A([2, -3]), noop_with_empty_axes=1, want=[A([4, 9])])
case("ReduceMax", 20, B(3, 2), [1])
case("ArgMax", 7, N(3, 6, lo=0, hi=3, t="f4"), axis=1, keepdims=0)
case("ArgMin", 13, N(6, 3, lo=0, hi=3, t="f4"), select_last_index=1)
case("CumSum", 11, N(2, 5, t="i4"), -1, exclusive=1, reverse=1)
case("TopK", 7, F(2, 6), k=2, outputs=2)
case("TopK", 11, N(6, 2, lo=0, hi=3, t="f4"), [4], axis=0, largest=0, outputs=2)
case("TopK", 11, F(2, 3), [0], outputs=2)
for x in N(2, 3, 2, lo=0, hi=2), np.ones(5, "?"), np.zeros((2, 2), "f4"), F(0, 2):
    case("NonZero", 9, x)
case("Compress", 9, F(3, 2), B(5))
case("Compress", 11, F(2, 3), A([0, 1], "?"), axis=-1)
for order in 0, 1:
    case("Unique", 11, N(4, 5, lo=0, hi=6, t="f4"), sorted=order, outputs=4)
    case("Unique", 11, N(2, 9, lo=0, hi=2, t="f4"), sorted=order, axis=1, outputs=4)
case("Unique", 11, A([3]), outputs=2)
case("Dropout", 7, F(2, 2))
for equation, *shapes in [
    ("bhqd,bhkd->bhqk", (2, 2, 3, 4), (2, 2, 5, 4)), ("bmchw,bnmc->bmhwn", (1, 2, 3, 2, 2), (1, 4, 2, 3)), ("i,j", (2,), (3,)),
    ("...ij,...jk", (2, 1, 2, 3), (3, 3, 2)), ("ij,jk,kl->li", (2, 3), (3, 4), (4, 2)), ("iij->j", (3, 3, 2)), ("bA", (2, 3)),
    ("ij,ij->i", (2, 1), (2, 3)), ("ij,jk->ik", (2, 0), (0, 3)), ("ab,cb,b->", (2, 3), (4, 3), (3,)), (",i->i", (), (3,)),
]:
    operands = [np.asarray(F(*shape)) for shape in shapes]
    case("Einsum", 12, *operands, equation=equation, want=[np.einsum(equation, *operands)])

# Quantisation.
u8, i8 = lambda *shape: N(*shape, lo=0, hi=256, t="u1"), lambda *shape: N(*shape, lo=-128, hi=128, t="i1")
case("QuantizeLinear", 10, A([-1e9, -0.75, 0.25, 0.75, 1.25, 1e9]), A(0.5), A(3, "i1"))
case("QuantizeLinear", 13, F(3, 2, 2), A([0.5, 0.03, 2]), u8(3), axis=0)
case("QuantizeLinear", 21, F(2, 5), A([[0.5, 0.25], [1, 2]]), i8(2, 2), block_size=3)
case("DequantizeLinear", 13, i8(3, 2), A([0.5, 0.03]), i8(2), axis=-1)
case("DequantizeLinear", 13, N(4, t="i4") * 99999, A([0.001]))
case("DequantizeLinear", 21, u8(5, 2), F(3, 2), u8(3, 2), axis=0, block_size=2)
case("DynamicQuantizeLinear", 11, F(3, 5), outputs=3)
ms, codes = dict(domain="com.microsoft"), lambda *shape: (u8(*shape), A(0.0137), A(120, "u1"))
for op in "QLinearAdd", "QLinearMul":
    case(op, 13, *codes(2, 4), *codes(4), A(0.0291), A(99, "u1"), **ms)
case("QLinearSigmoid", 13, *codes(8), A(1 / 256), A(0, "u1"), **ms)
case("QLinearLeakyRelu", 13, *codes(8), A(0.01), A(30, "u1"), alpha=0.1, **ms)
case("QLinearConcat", 13, A(0.02), A(100, "u1"), *codes(2, 2), *codes(2, 3), axis=1, **ms)
for last in 0, 1:
    case("QLinearGlobalAveragePool", 13, *codes(2, 3, 2, 4), A(0.01), A(128, "u1"), channels_last=last, **ms)

# Signals, against NumPy in float64.
def parts(z): return [np.stack([z.real, z.imag], -1).astype("f4")]
x = rng.normal(size=(2, 5, 3, 2)).astype("f4")
z = x.astype("f8") @ [1, 1j]
case("DFT", 17, x, inverse=1, want=parts(np.fft.ifft(z, axis=1)))
case("DFT", 20, x, 8, want=parts(np.fft.fft(z, 8)))
case("DFT", 20, x[..., :1], 4, 1, onesided=1, want=parts(np.fft.rfft(z.real, 4, 1)))
for n in 5, 8, 11:
    case("DFT", 20, x, n, 1, inverse=1, onesided=1, want=[np.fft.irfft(z, n, 1)[..., None].astype("f4")])
signal, window = F(2, 15, 1), A([0.5, 1, 2, 3, 1, 0.25])
frames = np.stack([signal[:, i:i + 6, 0] for i in (0, 4, 8)], 1).astype("f8")
case("STFT", 17, signal, 4, window, want=parts(np.fft.rfft(frames * window)))

# Scales that float32 rounds, with sources that would be whole or halfway without that.
case("Resize", 13, F(1, 1, 10, 5), None, A([1, 1, 0.2, 1.2]), coordinate_transformation_mode="asymmetric", nearest_mode="floor")
case("Resize", 13, F(1, 1, 12, 10), None, A([1, 1, 1 / 3, 0.6]), nearest_mode="round_prefer_ceil")
case("Resize", 10, F(1, 1, 10, 2), A([1, 1, 0.7, 1]))
case("Resize", 13, F(1, 1, 3, 5), None, A([1, 1, 1.5, 1.5]), coordinate_transformation_mode="align_corners", mode="linear")
case("Upsample", 9, F(1, 1, 2, 10), A([1, 1, 1, 1.2]))

archive = io.BytesIO()
with tarfile.open(fileobj=archive, mode="w", format=tarfile.USTAR_FORMAT) as tar:
    for name, data in files.items():
        info = tarfile.TarInfo(name)
        info.size = len(data)
        tar.addfile(info, io.BytesIO(data))
pathlib.Path(__file__).with_name("operators.tar.gz").write_bytes(gzip.compress(archive.getvalue(), mtime=0))
