"""ONNX's operators, each a function of NumPy arrays that a kernel can inline."""

from pir.onnx.operators import elementwise, moving, normalising, reducing, windows
from pir.onnx.operators.registry import OPERATORS

__all__ = ["OPERATORS", "elementwise", "moving", "normalising", "reducing", "windows"]
