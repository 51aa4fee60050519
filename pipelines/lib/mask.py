"""Blends a segmentation mask over a video, and leaves a picture.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import fkfuse
from command import new_parser
from joining import decoded, launch, print_stats, samples
from pictures import save_row

TEST_PICTURE = "videotestsrc num-buffers=5 ! video/x-raw,format=NV12,width=1280,height=720"
# Stands in for a model: small planes of scores for the classes "other", "red", "green" and "blue".
MODEL = "read:float3|letterbox:160x160|expr:60,r-max(g,b),g-max(r,b),b-max(r,g)|write:chw"


def main() -> None:
    parser = new_parser("pipelines/mask", __doc__)
    add = parser.add_argument
    add("source", nargs="?", help="a file or a URI; default: a test picture")
    add("--mask-ops", help="the chain that makes colours of the scores")
    add("--ops", help="the chain that blends the video, in0, with those, in1")
    default = Path(os.environ["FK_BUILD"], "mask.png")
    add("--picture", type=Path, default=default, help="default: %(default)s")
    args = parser.parse_args()

    pipeline = launch(
        f"{decoded(args.source) if args.source else TEST_PICTURE} ! tee name=frames "
        "frames. ! queue ! mix.sink_0 "
        "frames. ! queue ! fkfuse name=model ! mix.sink_1 "
        "fkmix name=mix ! appsink name=sink caps=other/tensors sync=false max-buffers=4"
    )
    mix = pipeline.get_by_name("mix")
    # Without this write, the result is video, for a display or an encoder.
    mix.set_properties(ops=f"{args.ops}|write:hwc,uint8", backend=args.backend)
    mix.get_static_pad("sink_0").set_property("ops", "read:float3|resize:1280x720")
    mix.get_static_pad("sink_1").set_property("ops", args.mask_ops)
    pipeline.get_by_name("model").set_properties(ops=MODEL, backend=args.backend)

    picture = None
    for sample in samples(pipeline):
        if picture is None:
            picture = np.array(fkfuse.tensor(sample))[0]
    if picture is None:
        sys.exit(f"{args.source}: it has no frames")
    save_row([Image.fromarray(picture)], args.picture)
    print_stats(mix)
    print(f"picture:    {args.picture}")


if __name__ == "__main__":
    main()
