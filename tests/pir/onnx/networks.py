"""Small models, with seeded weights."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")


def model(signature, body, opset=20, **shapes):
    """From ONNX's own text. Each keyword is a weight, given by its shape. Nodes get names."""
    header = f'<ir_version: 9, opset_import: ["": {opset}]>'
    made = onnx.parser.parse_model(f"{header} net {signature} {{ {body} }}")
    rng = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = rng.standard_normal(shape, np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)
        made.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    for node in made.graph.node:
        node.name = f"/net/{node.output[0]}"
    return made


def convolutional():
    body = """
        c1 = Conv<pads=[1,1,1,1], strides=[2,2]>(x, w1, b1)
        r1 = Relu(c1)
        c2 = Conv<pads=[2,2,2,2], dilations=[2,2], group=4>(r1, w2)
        s = Add(c2, r1)
        p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(s)
        g = GlobalAveragePool(p)
        f = Flatten(g)
        y = Gemm<transB=1>(f, w3)
        best = ArgMax<axis=1, keepdims=0>(y)
    """
    signature = "(float[batch,3,12,12] x) => (float[batch,5] y, int64[batch] best)"
    return model(signature, body, w1=(8, 3, 3, 3), b1=(8,), w2=(8, 2, 3, 3), w3=(5, 8))


def transformer(layers=1):
    body = """
        split = Constant<value_ints=[-1,2,8]>()
        whole = Constant<value_ints=[-1,16]>()
        h0 = Gather(table, ids)
    """
    layer = """
        n# = LayerNormalization(h#, scale#)
        q# = MatMul(n#, wq#)
        heads# = Reshape(q#, split)
        rows# = Transpose<perm=[1,0,2]>(heads#)
        columns# = Transpose<perm=[1,2,0]>(heads#)
        scores# = MatMul(rows#, columns#)
        odds# = Softmax(scores#)
        mixed# = MatMul(odds#, rows#)
        back# = Transpose<perm=[1,0,2]>(mixed#)
        joined# = Reshape(back#, whole)
        o# = MatMul(joined#, wo#)
        g# = Gelu(o#)
        h@ = Add(g#, h#)
    """
    shapes = {"table": (50, 16)}
    for n in range(layers):
        body += layer.replace("#", str(n)).replace("@", str(n + 1))
        shapes |= {f"scale{n}": (16,), f"wq{n}": (16, 16), f"wo{n}": (16, 16)}
    return model(f"(int64[tokens] ids) => (float[tokens,16] h{layers})", body, **shapes)


def in_runtime(made, *args):
    session = pytest.importorskip("onnxruntime").InferenceSession(made.SerializeToString())
    return session.run(None, {x.name: arg for x, arg in zip(made.graph.input, args, strict=True)})
