"""Writes example.onnx, the model of the package's examples."""
import pathlib

import onnx.parser

model = onnx.parser.parse_model("""
<ir_version: 8, opset_import: ["" : 17]>
example (float[batch, 3] scores) => (float[batch, 3] chances) <float[3] bias = {2, 1, 0}> {
    biased = Add(scores, bias)
    chances = Softmax(biased)
}""")
onnx.save(model, pathlib.Path(__file__).with_suffix(".onnx"))
