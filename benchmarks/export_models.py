"""Fetches the models of `models.py` from Hugging Face: python benchmarks/export_models.py FOLDER

It needs torch, transformers and onnxscript, which PIR itself does not.
"""

import shutil
import sys
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download


class Logits(torch.nn.Module):
    def __init__(self, model, **options):
        super().__init__()
        self.model, self.options = model, options

    def forward(self, x):
        return self.model(x, **self.options).logits


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    minilm = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    shutil.copyfile(minilm, folder / "minilm.onnx")
    gpt = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    tokens = torch.zeros((1, 64), dtype=torch.int64)
    torch.onnx.export(Logits(gpt, use_cache=False).eval(), (tokens,), folder / "distilgpt2.onnx")
    resnet = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    image = torch.zeros(1, 3, 224, 224)
    torch.onnx.export(Logits(resnet).eval(), (image,), folder / "resnet50.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
