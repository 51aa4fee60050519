"""A pretrained classifier from timm, and the chain that makes its input.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
import sys
from pathlib import Path

import timm
import torch
from safetensors.torch import load_file, save_file

import fkfuse


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", default="timm/resnet18.a1_in1k", help="an ImageNet classifier of timm's")
    add("--weights", type=Path, metavar="FILE", help="read this .safetensors; download nothing")
    add("--save-weights", type=Path, metavar="FILE", help="write one, in half precision")


class Model:
    def __init__(self, args: argparse.Namespace, device: str) -> None:
        try:
            name = args.model.removeprefix("timm/")
            self.network = timm.create_model(name, pretrained=args.weights is None).eval()
            if args.weights:
                self.network.load_state_dict(load_file(args.weights))
        except Exception as error:  # timm, the hub's client and safetensors each have their own.
            sys.exit(f"cannot load {args.model}: {error}\nWithout a network, give --weights FILE.")
        if args.save_weights:
            weights = self.network.state_dict().items()
            halves = {k: v.half() if v.is_floating_point() else v for k, v in weights}
            save_file(halves, args.save_weights)
        self.network.to(device)
        self.config = timm.data.resolve_model_data_config(self.network)
        self._classes = timm.data.ImageNetInfo(timm.data.infer_imagenet_subset(self.network))

    def __call__(self, batch: torch.Tensor) -> torch.Tensor:
        with torch.inference_mode():
            return self.network(batch)

    def label(self, index: int) -> str:
        return str(self._classes.index_to_description(index)).partition(",")[0]

    def chain(self) -> str:
        """What timm's transform for evaluation does."""
        return fkfuse.processor(self.config).chain
