"""Loads a pretrained DETR, and hands it tensors.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
import sys

import numpy as np
import torch
from transformers import AutoModelForObjectDetection, PreTrainedModel

import fkfuse


def _read_score(text: str) -> float:
    if not 0 <= float(text) < 1:
        raise argparse.ArgumentTypeError("give a score from 0 to below 1")
    return float(text)


def add_detr_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default="facebook/detr-resnet-50", help="a name or folder; default: %(default)s")
    add("--threshold", type=_read_score, default=0.5, help="the least score; default: %(default)s")


def load_detr(name: str, label: str) -> tuple[PreTrainedModel, int]:
    """Returns the model, on a GPU if there is one, and the number of its class `label`."""
    try:
        model = AutoModelForObjectDetection.from_pretrained(name)
    except Exception as error:  # The hub's client, transformers and safetensors have their own.
        sys.exit(f"cannot load {name}: {error}\nWithout a network, give --model FOLDER.")
    numbers = {text: number for number, text in model.config.id2label.items()}
    if model.config.model_type != "detr" or label not in numbers:
        sys.exit(f'{name} is no DETR with the class "{label}"; give one that is')
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return model.requires_grad_(False).to(device), numbers[label]


def to_torch(tensor: fkfuse.Tensor, device: torch.device) -> torch.Tensor:
    """A PyTorch without CUDA cannot take a tensor that lies on a GPU."""
    if device.type == "cpu" and tensor.device != "cpu":
        return torch.from_numpy(np.asarray(tensor))
    return torch.from_dlpack(tensor).to(device)
