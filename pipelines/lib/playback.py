"""Plays a file through fkfuse into an appsink, decoding on the GPU where that is possible.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gst

Gst.init([])

# It is this parser that turns a JPEG's EXIF into tags, and older releases do not choose it.
if _jpeg_parser := Gst.ElementFactory.find("jpegparse"):
    _jpeg_parser.set_rank(Gst.Rank.PRIMARY + 1)

HOST_TENSORS = "other/tensors"
GPU_TENSORS = "other/tensors(memory:CUDAMemory); other/tensors"

_POLL_NS = Gst.SECOND // 10  # Python sees Ctrl-C only between waits.
_TEST_PICTURE = (
    "videotestsrc pattern=colors num-buffers=1 "
    "! video/x-raw,format=NV12,width=1280,height=720,framerate=30/1 ! imagefreeze num-buffers=90"
)


class Still(NamedTuple):
    """One raw frame, which is played for a second."""

    caps: str
    data: bytes


def _name_source(element: Gst.Object | None) -> str:
    """Returns the start of a message about the source that an element is a part of, if any."""
    while element is not None and not hasattr(element.props, "uri"):
        element = element.get_parent()
    return "" if element is None else f"{element.props.uri}: "


def pull(pipeline: Gst.Pipeline, prefix: str = "") -> Gst.Sample | None:
    """Waits for a sample of the appsink called sink, or for the end, which gives None.

    An error of the pipeline ends no such wait by itself. Here it ends the program with its message.
    """
    sink = pipeline.get_by_name("sink")
    while True:
        sample = sink.emit("try-pull-sample", _POLL_NS)
        if error := pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR):
            sys.exit((prefix or _name_source(error.src)) + error.parse_error()[0].message)
        if sample is not None or sink.get_property("eos"):
            return sample


def fail(element: Gst.Element, text: str) -> None:
    element.post_message(Gst.Message.new_error(element, GLib.Error(text), ""))


def _find_decoder(caps: Gst.Caps) -> Gst.ElementFactory | None:
    """Prefers NVIDIA's for video. Photos go to software, as hardware takes only some of them."""
    is_photo = caps.to_string().startswith("image/")

    def preference(factory: Gst.ElementFactory) -> tuple[bool, bool, int]:
        in_software = "Hardware" not in factory.get_metadata("klass")
        return factory.get_name().startswith("nv") and not is_photo, in_software, factory.get_rank()

    decoders = Gst.ElementFactory.list_get_elements(
        Gst.ELEMENT_FACTORY_TYPE_DECODER, Gst.Rank.MARGINAL
    )
    fitting = Gst.ElementFactory.list_filter(decoders, caps, Gst.PadDirection.SINK, False)
    # These outrank the plain VP8 and VP9 decoders, but refuse a stream without alpha.
    fitting = [factory for factory in fitting if "alpha" not in factory.get_name()]
    return max(fitting, key=preference, default=None)


def _link_video(parser: Gst.Element, pad: Gst.Pad, fuse: Gst.Element) -> None:
    caps = pad.get_current_caps() or pad.query_caps(None)
    kind = caps.to_string().partition(",")[0]
    target = fuse.get_static_pad("sink")
    if not kind.startswith(("video/", "image/")) or target.is_linked():
        return
    if kind != "video/x-raw":
        factory = _find_decoder(caps)
        if factory is None:
            fail(parser, f"nothing decodes {kind}; install GStreamer's plugin for it")
            return
        decoder = factory.create("decoder")
        fuse.get_parent().add(decoder)
        # Linked before it starts, the decoder finds fkfuse's CUDA context and shares it.
        decoder.link(fuse)
        decoder.sync_state_with_parent()
        target = decoder.get_static_pad("sink")
    pad.link(target)


def _require_video(bus: Gst.Bus, message: Gst.Message) -> None:
    streams = message.parse_stream_collection()
    kinds = {streams.get_stream(i).get_stream_type() for i in range(streams.get_size())}
    if kinds and kinds <= {Gst.StreamType.AUDIO, Gst.StreamType.TEXT}:
        fail(message.src, "it holds no video; give a video or a photo")


class Playback:
    """The samples that each of `chains` in turn makes of a file, a still or a test picture.

    An error of the pipeline ends the program with its message.
    """

    def __init__(
        self,
        origin: Path | Still | None,
        *chains: str,
        backend: str,
        caps: str = "ANY",
        params: str = "",
        sinks: str = "appsink name=sink sync=false max-buffers=4",
    ) -> None:
        file = origin if isinstance(origin, Path) else None
        if file is not None and not file.exists():
            sys.exit(f"there is no file {file}")
        source = "filesrc name=file ! parsebin name=parser" if file else f"{_TEST_PICTURE} !"
        if isinstance(origin, Still):
            source = "appsrc name=still format=time ! imagefreeze num-buffers=25 !"
        elements = " ! ".join(f"fkfuse name=fuse{i}" for i in range(len(chains)))
        self._pipeline = Gst.parse_launch(f"{source} {elements} ! {sinks}")
        for i, ops in enumerate(chains):
            fuse = self._pipeline.get_by_name(f"fuse{i}")
            fuse.set_properties(ops=ops, params=params, backend=backend)
        self._fuse = self._pipeline.get_by_name("fuse0")
        if sink := self._pipeline.get_by_name("sink"):
            sink.set_property("caps", Gst.Caps.from_string(caps))

        self._name = str(file or "test picture")
        self._summary = ""
        self._still = origin if isinstance(origin, Still) else None
        if file:
            self._pipeline.get_by_name("file").set_property("location", str(file))
            # A method as a handler would keep the pipeline, and its files, for good.
            self._pipeline.get_by_name("parser").connect("pad-added", _link_video, self._fuse)
            self._pipeline.get_bus().enable_sync_message_emission()
            self._pipeline.get_bus().connect("sync-message::stream-collection", _require_video)

    def element(self, name: str) -> Gst.Element:
        """The chains' elements are fuse0, fuse1 and so on."""
        return self._pipeline.get_by_name(name)

    def run(self, on_wait: Callable[[], None] = lambda: None) -> None:
        """Plays a file or the test picture to its end, into `sinks` that give no samples.

        It calls `on_wait` several times a second.
        """
        ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
        start = time.perf_counter()
        self._pipeline.set_state(Gst.State.PLAYING)
        try:
            message = None
            while message is None:
                message = self._pipeline.get_bus().timed_pop_filtered(_POLL_NS, ends)
                on_wait()
            if message.type == Gst.MessageType.ERROR:
                sys.exit(f"{self._name}: {message.parse_error()[0].message}")
            frames = self._fuse.get_property("stats").get_uint64("frames")[1]
            self._summary = self._summarise(frames, time.perf_counter() - start)
        finally:
            self._pipeline.set_state(Gst.State.NULL)

    def __iter__(self) -> Iterator[Gst.Sample]:
        self._pipeline.set_state(Gst.State.PLAYING)
        if self._still:
            source = self._pipeline.get_by_name("still")
            source.set_property("caps", Gst.Caps.from_string(f"{self._still.caps},framerate=0/1"))
            source.emit("push-buffer", Gst.Buffer.new_wrapped(self._still.data))
        try:
            sample = pull(self._pipeline, f"{self._name}: ")
            if sample is None:
                sys.exit(f"{self._name}: it has no frames")
            start, frames = time.perf_counter(), 0
            while sample is not None:
                frames += 1
                yield sample
                sample = pull(self._pipeline, f"{self._name}: ")
            self._summary = self._summarise(frames, time.perf_counter() - start)
        finally:
            self._pipeline.set_state(Gst.State.NULL)

    def _summarise(self, frames: int, seconds: float) -> str:
        stats = self._fuse.get_property("stats")
        decoder = self._pipeline.get_by_name("decoder")
        decoding = decoder.get_factory().get_name() if decoder else "no decoder"
        lines = [
            f"source:     {self._name} ({decoding})",
            f"chain:      {self._fuse.get_property('ops')}",
            f"back end:   {stats.get_string('backend')}",
            f"frames:     {frames}, with {stats.get_uint64('uploads')[1]} uploads and "
            f"{stats.get_uint64('downloads')[1]} downloads",
        ]
        if frames > 1:
            rate = f"{frames / seconds:.{0 if frames > 10 * seconds else 2}f}"
            lines.append(f"frame rate: {rate} frames/s through the whole pipeline")
        return "\n".join(lines)

    def summary(self) -> str:
        """Tells how it went, once it has ended. The rate of samples leaves out the start-up."""
        return self._summary

    def estimate_length(self, frames: int, last: Gst.Sample) -> int | None:
        """Guesses the number of all frames from how far `frames` of them, up to `last`, reach."""
        known, duration_ns = self._pipeline.query_duration(Gst.Format.TIME)
        position_ns = last.get_segment().to_stream_time(Gst.Format.TIME, last.get_buffer().pts)
        if not known or duration_ns <= 0 or position_ns in (0, Gst.CLOCK_TIME_NONE):
            return None
        return max(frames, int((frames - 1) * duration_ns / position_ns))
