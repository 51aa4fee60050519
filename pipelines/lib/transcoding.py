"""Takes a video through fkfuse into an MP4, with its sound, and shows the progress.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

import gi
from tqdm import tqdm

from playback import Playback, fail

gi.require_version("Gst", "1.0")
from gi.repository import Gst

# Best first. Each is set for a steady quality, since their default rates suit only small pictures.
_VIDEO_ENCODERS = {
    "nvh264enc": "rc-mode=constqp qp-const=23 ! h264parse",
    "x264enc": "pass=qual quantizer=21 bitrate=200000 speed-preset=veryfast ! h264parse",
    "openh264enc": "rate-control=quality bitrate=200000000 qp-min=21 qp-max=26 ! h264parse",
    "vp9enc": "end-usage=cq cq-level=24 target-bitrate=200000000 deadline=1 cpu-used=6 ! vp9parse",
}
_SOUND_ENCODERS = ("fdkaacenc", "avenc_aac", "voaacenc", "opusenc")
# The muxer waits for all its pads, and an encoder may hold many frames back.
_QUEUE = "queue max-size-buffers=0 max-size-bytes=0 max-size-time=0"
_LEAST_STEP_NS = Gst.MSECOND
_LONGEST_GUESS_NS = Gst.SECOND // 25


def _describe_encoder() -> str:
    name = next(filter(Gst.ElementFactory.find, _VIDEO_ENCODERS), None)
    if name is None:
        sys.exit(f"GStreamer has none of {', '.join(_VIDEO_ENCODERS)}; install the plugin of one")
    # Players know 8 bits in 4:2:0 best. Only an encoder in software needs the frames on the host.
    caps = "video/x-raw(ANY),format={NV12,I420}"
    download = "cudadownload !" if Gst.ElementFactory.find("cudadownload") else ""
    way = f"{caps} ! queue max-size-buffers=4 ! {'' if name.startswith('nv') else download}"
    return f"{way} {name} name=encoder {_VIDEO_ENCODERS[name]}"


def _link_sound(parser: Gst.Element, pad: Gst.Pad, muxer: Gst.Element) -> None:
    """Copies the sound as it is if MP4 can hold it, and else encodes it anew."""
    caps = pad.get_current_caps() or pad.query_caps(None)
    if not caps.to_string().startswith("audio/"):
        return
    steps = _QUEUE
    if not caps.can_intersect(muxer.get_pad_template("audio_%u").get_caps()):
        encoder = next(filter(Gst.ElementFactory.find, _SOUND_ENCODERS), None)
        if encoder is None:
            fail(parser, f"its sound needs one of {', '.join(_SOUND_ENCODERS)}; install that")
            return
        steps = f"decodebin ! audioconvert ! audioresample ! {encoder} ! {_QUEUE}"
    branch = Gst.parse_bin_from_description(f"identity name=in ! {steps} name=out", False)
    branch.add_pad(Gst.GhostPad.new("sink", branch.get_by_name("in").get_static_pad("sink")))
    branch.add_pad(Gst.GhostPad.new("src", branch.get_by_name("out").get_static_pad("src")))
    muxer.get_parent().add(branch)
    branch.get_static_pad("src").link(muxer.request_pad_simple("audio_%u"))
    branch.sync_state_with_parent()
    pad.link(branch.get_static_pad("sink"))


class Transcoding(Playback):
    """`make_chain` gives the chain for frames of a width and a height, which it gets upright.

    The result gets its name only when it is whole.
    """

    def __init__(
        self, video: Path, out: Path, make_chain: Callable[[int, int], str], *, backend: str
    ) -> None:
        if out.is_dir() or not out.parent.is_dir():
            sys.exit(f"{out} cannot be a file; give one in a folder that exists")
        if video.exists() and out.exists() and out.samefile(video):
            sys.exit(f"{out} is the input; give another name for the result")
        sinks = f"{_describe_encoder()} ! {_QUEUE} ! mp4mux name=muxer ! filesink name=out"
        super().__init__(video, make_chain(1, 1), backend=backend, sinks=sinks)
        self._out, self._partial = out, out.with_name(f".{out.name}.partial")
        self._make_chain = make_chain
        self._done_ns, self._last_pts = 0, -_LEAST_STEP_NS
        self.element("out").set_property("location", str(self._partial))
        self.element("parser").connect("pad-added", _link_sound, self.element("muxer"))
        fuse = self.element("fuse0")
        fuse.get_static_pad("sink").add_probe(Gst.PadProbeType.EVENT_DOWNSTREAM, self._fit_chain)
        fuse.get_static_pad("src").add_probe(Gst.PadProbeType.BUFFER, self._follow_time)

    def _fit_chain(self, pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        event = info.get_event()
        if event.type == Gst.EventType.CAPS:
            fields = event.parse_caps().get_structure(0)
            width, height = fields.get_int("width")[1], fields.get_int("height")[1]
            # Older muxers lose a phone's orientation tag, and encoders of 4:2:0 refuse odd sides.
            even = "|pad:multiple=2,border=replicate" if (width | height) & 1 else ""
            ops = f"read:orient=true|{self._make_chain(width, height)}{even}"
            pad.get_parent().set_property("ops", ops)
        return Gst.PadProbeReturn.OK

    def _follow_time(self, pad: Gst.Pad, info: Gst.PadProbeInfo) -> Gst.PadProbeReturn:
        """The muxer needs timestamps that rise, and a damaged video's may repeat or be missing."""
        frame, segment = info.get_buffer(), pad.get_sticky_event(Gst.EventType.SEGMENT, 0)
        least = self._last_pts + _LEAST_STEP_NS
        is_in_order = least <= frame.pts != Gst.CLOCK_TIME_NONE
        if frame.pts == Gst.CLOCK_TIME_NONE and self._last_pts >= 0:
            least = self._last_pts + min(frame.duration, _LONGEST_GUESS_NS)
        self._last_pts = frame.pts if is_in_order else least
        done_ns = segment.parse_segment().to_stream_time(Gst.Format.TIME, self._last_pts)
        self._done_ns = self._done_ns if done_ns == Gst.CLOCK_TIME_NONE else done_ns
        if is_in_order:
            return Gst.PadProbeReturn.OK
        parts = Gst.BufferCopyFlags
        copy = frame.copy_region(parts.TIMESTAMPS | parts.META | parts.MEMORY, 0, frame.get_size())
        copy.pts = least
        pad.get_peer().chain(copy)
        return Gst.PadProbeReturn.DROP

    def write(self) -> None:
        layout = "{percentage:3.0f}%|{bar}| {n:.1f} s of the video [{elapsed}<{remaining}]"
        muxer, refused = self.element("muxer"), set[str]()
        try:
            with tqdm(bar_format=layout) as bar:

                def show() -> None:
                    # The muxer ends without an error even if it could take nothing of a stream.
                    refused.clear()
                    refused.update(x.get_name() for x in muxer.sinkpads if not x.has_current_caps())
                    known, duration_ns = self._pipeline.query_duration(Gst.Format.TIME)
                    done_s = self._done_ns / Gst.SECOND
                    bar.total = max(duration_ns / Gst.SECOND, done_s) if known else None
                    if done_s != bar.n:
                        bar.n = done_s
                        bar.refresh()

                self.run(show)
                bar.n = bar.total = bar.total or bar.n or 1
            if refused:
                sys.exit(f"MP4 cannot hold the stream {min(refused)}; GST_DEBUG=2 shows why")
            self._partial.replace(self._out)
        finally:
            self._partial.unlink(missing_ok=True)

    def summary(self) -> str:
        encoder = self.element("encoder").get_factory().get_name()
        return f"{super().summary()}\nresult:     {self._out} ({encoder})"
