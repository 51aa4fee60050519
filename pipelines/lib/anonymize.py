"""Blurs and outlines the people in a video, keeps its sound, and writes an MP4.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForObjectDetection, PreTrainedModel

import fkfuse
from command import new_parser
from transcoding import Transcoding


def make_chain(width: int, height: int) -> str:
    """The blur grows with the picture, or a face would survive it in 4K."""
    blur = min(max(width, height, 512) // 24, 255)
    tensor = "cvt:float3|resize:short=800,long=1333|normalize:imagenet|write:chw"
    return f"attach:input,({tensor})|redact:blur,size={blur},expand=1.1|draw:expand=1.1"


def anonymize(video: Transcoding, model: PreTrainedModel, threshold: float) -> None:
    person = next(i for i, label in model.config.id2label.items() if label == "person")

    def find_people(tensor: fkfuse.Tensor) -> Iterator[fkfuse.Detection]:
        found = model(pixel_values=to_torch(tensor, model.device))
        scores = found.logits[0].softmax(-1)[:, person].cpu()
        boxes = found.pred_boxes[0].cpu() * torch.tensor([tensor.shape[3], tensor.shape[2]] * 2)
        for x, y, w, h, score in torch.column_stack([boxes, scores])[scores > threshold].tolist():
            yield fkfuse.Detection((x - w / 2, y - h / 2, x + w / 2, y + h / 2), "person", score)

    fkfuse.detect(video.element("fuse0"), "input", find_people)
    video.write()


def to_torch(tensor: fkfuse.Tensor, device: torch.device) -> torch.Tensor:
    """A PyTorch without CUDA cannot take a tensor that lies on a GPU."""
    if device.type == "cpu" and tensor.device != "cpu":
        return torch.from_numpy(np.asarray(tensor))
    return torch.from_dlpack(tensor).to(device)


def load_model(name: str) -> PreTrainedModel:
    try:
        model = AutoModelForObjectDetection.from_pretrained(name)
    except Exception as error:  # The hub's client, transformers and safetensors have their own.
        sys.exit(f"cannot load {name}: {error}\nWithout a network, give --model FOLDER.")
    if model.config.model_type != "detr" or "person" not in model.config.id2label.values():
        sys.exit(f'{name} is no DETR with the class "person"; give one that is')
    return model.requires_grad_(False).to("cuda" if torch.cuda.is_available() else "cpu")


def read_score(text: str) -> float:
    if not 0 <= float(text) < 1:
        raise argparse.ArgumentTypeError("give a score from 0 to below 1")
    return float(text)


def main() -> None:
    parser = new_parser("pipelines/anonymize", __doc__)
    add = parser.add_argument
    add("video", type=Path)
    add("out", type=Path, metavar="out.mp4")
    add("--model", default="facebook/detr-resnet-50", help="a name or folder; default: %(default)s")
    add("--threshold", type=read_score, default=0.5, help="the least score; default: %(default)s")
    args = parser.parse_args()

    video = Transcoding(args.video, args.out, make_chain, backend=args.backend)
    anonymize(video, load_model(args.model), args.threshold)
    print(video.summary())


if __name__ == "__main__":
    main()
