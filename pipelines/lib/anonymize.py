"""Blurs and outlines the people in a video, keeps its sound, and writes an MP4.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import torch

import fkfuse
from command import new_parser
from detr import add_detr_options, load_detr, to_torch
from transcoding import Transcoding


def make_chain(width: int, height: int) -> str:
    blur = min(max(width, height, 512) // 24, 255)  # A fixed size would leave faces clear in 4K.
    tensor = "cvt:float3|resize:short=800,long=1333|normalize:imagenet|write:chw"
    return f"attach:input,({tensor})|redact:blur,size={blur},expand=1.1|draw"


def anonymize(args: argparse.Namespace) -> None:
    video = Transcoding(args.video, args.out, make_chain, backend=args.backend)
    model, person = load_detr(args.model, "person")

    def find_people(tensor: fkfuse.Tensor) -> Iterator[fkfuse.Detection]:
        found = model(pixel_values=to_torch(tensor, model.device))
        scores = found.logits[0].softmax(-1)[:, person].cpu()
        boxes = found.pred_boxes[0].cpu() * torch.tensor([tensor.shape[3], tensor.shape[2]] * 2)
        for x, y, w, h, score in torch.column_stack([boxes, scores])[scores > args.threshold]:
            yield fkfuse.Detection((x - w / 2, y - h / 2, x + w / 2, y + h / 2), "person", score)

    fkfuse.detect(video.element("fuse0"), "input", find_people)
    video.write()
    print(video.summary())


if __name__ == "__main__":
    parser = new_parser("pipelines/anonymize", __doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("out", type=Path, metavar="out.mp4")
    add_detr_options(parser)
    anonymize(parser.parse_args())
