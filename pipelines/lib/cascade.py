"""Detects objects, maps their boxes back onto the frame, and crops them for a second model.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import gi
import numpy as np

import fkfuse
from command import new_parser
from playback import GPU_TENSORS, Playback, Still, pull

gi.require_version("GstVideo", "1.0")
from gi.repository import Gst, GstVideo

if TYPE_CHECKING:
    from numpy.typing import NDArray


def make_scene() -> Still:
    """Three bright boxes on a dark ground."""
    picture = np.full((720, 1280, 3), 30, np.uint8)
    picture[200:600, 100:300] = (255, 80, 80)
    picture[100:260, 560:640] = (80, 255, 80)
    picture[360:680, 900:1060] = (80, 80, 255)
    return Still("video/x-raw,format=RGB,width=1280,height=720", picture.tobytes())


def find_runs(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Returns the start and the end of each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def detect(tensor: fkfuse.Tensor) -> list[tuple[int, int, int, int]]:
    """Stands in for a detector: finds bright patches, as left, top, right, bottom."""
    bright = np.asarray(tensor)[0].max(axis=0) > 0.75
    return [
        (left, top, right, bottom)
        for left, right in find_runs(bright.any(axis=0))
        for top, bottom in find_runs(bright[:, left:right].any(axis=1))
    ]


class Cropper:
    """A second pipeline, which cuts boxes out of the full frame wherever that lies."""

    def __init__(self, ops: str, backend: str) -> None:
        self.pipeline = Gst.parse_launch(
            "appsrc name=in format=time ! fkfuse name=fuse "
            "! appsink name=sink sync=false async=false max-buffers=4"
        )
        self._source, fuse, sink = map(self.pipeline.get_by_name, ("in", "fuse", "sink"))
        fuse.set_properties(ops=ops, backend=backend)
        sink.set_property("caps", Gst.Caps.from_string(GPU_TENSORS))
        self.pipeline.set_state(Gst.State.PLAYING)

    def follow_tags(self, pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        """Passes the frames' orientation on, so that the second model sees its crops upright."""
        event = info.get_event()
        if event.type == Gst.EventType.TAG:
            self._source.send_event(event)
        return Gst.PadProbeReturn.OK

    def crop(
        self, frame: Gst.Buffer, caps: Gst.Caps, boxes: list[list[int]]
    ) -> Iterator[Gst.Sample]:
        """Gives as many batches as the boxes need. Each box must hold a pixel of the frame."""
        # Metas need a buffer that nobody else holds. This one shares the pixels.
        flags = Gst.BufferCopyFlags
        parts = flags.FLAGS | flags.TIMESTAMPS | flags.META | flags.MEMORY
        marked = frame.copy_region(parts, 0, frame.get_size())
        for left, top, right, bottom in boxes:
            GstVideo.buffer_add_video_region_of_interest_meta(
                marked, "object", left, top, right - left, bottom - top
            )
        self._source.set_property("caps", caps)
        self._source.emit("push-buffer", marked)

        awaited = len(boxes)
        while awaited > 0 and (sample := pull(self.pipeline)) is not None:
            awaited -= fkfuse.geometry(sample).count
            yield sample


def main() -> None:
    parser = new_parser("pipelines/cascade", __doc__)
    parser.add_argument("file", nargs="?", type=Path, help="default: a test picture")
    parser.add_argument("--ops", required=True, help="the detector's chain")
    parser.add_argument("--second-ops", required=True, help="a chain with rois for every box")
    parser.add_argument("--save", type=Path, metavar="FILE.npy", help="write the first batch")
    args = parser.parse_args()

    playback = Playback(args.file or make_scene(), args.ops, backend=args.backend, caps=GPU_TENSORS)
    fuse = playback.element("fuse0")
    fuse.set_property("keep-source", True)
    cropper = Cropper(args.second_ops, args.backend)
    fuse.get_static_pad("sink").add_probe(Gst.PadProbeType.EVENT_DOWNSTREAM, cropper.follow_tags)
    n_crops = 0
    try:
        for sample in playback:
            geometry = fkfuse.geometry(sample)
            mapped = geometry.boxes_to_source(detect(fkfuse.tensor(sample))).round().astype(int)
            boxes = mapped[(mapped[:, 2:] > mapped[:, :2]).all(axis=1)].tolist()
            caps = fuse.get_static_pad("sink").get_current_caps()
            for batch in cropper.crop(geometry.items[0].buffer, caps, boxes):
                # The second model goes here. An item's roi_index is the number of its box.
                tensor, count = fkfuse.tensor(batch), fkfuse.geometry(batch).count
                if n_crops == 0:
                    print(f"boxes:      {boxes[:count]}")
                    print(f"batch:      {tensor.shape} on {tensor.device}, {count} items valid")
                    if args.save:
                        np.save(args.save, np.asarray(tensor))
                n_crops += count
    finally:
        cropper.pipeline.set_state(Gst.State.NULL)
    print(playback.summary())
    print(f"crops:      {n_crops}")


if __name__ == "__main__":
    main()
