"""Measures pipelines of ours beside those of stock elements.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from jobs import JOBS, VIDEO_FILE, VIDEO_FRAMES
from timers import ROUNDS, FailedError, MissingError, Noted

CUDA = "(memory:CUDAMemory)"
SINK = "fakesink name=sink"


def feed(job, elements, frames, memory=""):
    return f"benchsrc num-buffers={frames} ! {job.get_caps(memory)} ! {elements} ! {SINK}"


def fuse(job, backend, memory="", element="fkfuse"):
    result = (
        f"other/tensors{memory}" if "chw" in job.chain else f"video/x-raw{memory},{job.stock_caps}"
    )
    threads = "n-threads=1 " if backend == "cpu" else ""
    return f'{element} name=ours backend={backend} {threads}ops="{job.chain}" ! {result}'


def scale(job, memory="", properties="add-borders=true"):
    element = "cudaconvertscale" if memory else "videoconvertscale n-threads=1"
    return f"{element} {properties} ! video/x-raw{memory},{job.stock_caps}"


def time_fed(timers, job, elements, frames, memory="", *options):
    return timers.play(job, feed(job, elements, frames, memory), frames, *options).time


def time_by_ncu(timers, job, elements):
    return timers.time_with_ncu(job, feed(job, elements, ROUNDS, CUDA))


def time_stock_on_cpu(timers, job):
    timers.require_liborc()
    return time_fed(timers, job, scale(job), 50)


def require_no_copies(playback):
    copies = {name: playback.get_count(name) for name in ("uploads", "downloads")}
    if any(copies.values()):
        raise FailedError(f"frames went through the host: {copies}")


def get_drift(playback, column):
    """Returns the most bytes in use after any round, and those after the first that counts."""
    samples = playback.get_column(column)
    return (max(samples), samples[0]) if samples[0] > 0 else ("missing", "missing")


def play_batch(timers, sources, frames):
    """Returns the time for a frame, and the figures of memory on the host and the GPU."""
    job = JOBS["batch"]
    branches = " ".join(f"{source} ! ours." for source in sources)
    description = f"{fuse(job, 'cuda', CUDA, 'fkbatch')} ! {SINK} {branches}"
    playback = timers.play(job, description, len(sources) * frames, "--memory")
    require_no_copies(playback)
    return playback.time, *get_drift(playback, 1), *get_drift(playback, 2)


def time_pads(timers, count, frames=500):
    source = f"benchsrc num-buffers={frames} ! {JOBS['batch'].get_caps(CUDA)}"
    time, *memory = play_batch(timers, [source] * count, frames)
    return time * count, *memory


def decode(timers, frames, memory):
    path = timers.scratch / f"{frames}.h264"
    path.write_bytes(VIDEO_FILE.read_bytes() * (frames // VIDEO_FRAMES))
    decoder = "nvh264dec" if memory else "avdec_h264 max-threads=1"
    return f'filesrc location="{path}" ! h264parse ! {decoder} ! video/x-raw{memory}'


def time_batched_streams(timers, count, frames):
    return play_batch(timers, [decode(timers, frames, CUDA)] * count, frames)


def time_streams(timers, job, elements, count, frames, memory):
    """Returns the time for a frame where each decoder has `elements` and a sink of its own."""
    branch = f"{decode(timers, frames, memory)} ! {elements} ! "
    description = " ".join([branch + SINK, *[branch + "fakesink"] * (count - 1)])
    return timers.play(job, description, count * frames).time


def play_stream(timers, job, elements, frames, memory):
    """Returns the time for a frame, and the peaks of memory on the host and the GPU."""
    if not memory:
        timers.require_liborc()
    description = f"{decode(timers, frames, memory)} ! {elements} ! {SINK}"
    playback = timers.play(job, description, frames, "--memory")
    if "fkfuse" in elements and not memory:
        require_backend(playback, "cpu")
    return playback.time, playback.host_peak, playback.gpu_peak


def require_backend(playback, backend):
    if f"backend=(string){backend}," not in playback.text:
        raise MissingError(f"the back end {backend} does not run here")


def play_to_tensor(timers, is_ours, frames, memory):
    job = JOBS["letterbox-640"]
    elements = fuse(job, "cuda" if memory else "cpu", memory) if is_ours else scale(job, memory)
    return play_stream(timers, job, elements, frames, memory)


def describe_rendition(is_ours, memory, encoder_memory):
    job = JOBS["rendition"]
    if is_ours:
        return fuse(job, "cuda" if memory else "cpu", encoder_memory)
    if not memory:
        return f"{scale(job)} ! videoflip video-direction=horiz"
    download = "" if encoder_memory else " ! cudadownload"
    return scale(job, memory, "video-direction=horiz") + download


def play_to_jpeg(timers, is_ours, frames, memory):
    """JPEG, because GPUs for data centres have no NVENC. It is made on the GPU where it can be."""
    on_gpu = memory and timers.has_element("nvjpegenc")
    encoder = "nvjpegenc" if on_gpu else "jpegenc"
    elements = f"{describe_rendition(is_ours, memory, CUDA if on_gpu else '')} ! {encoder}"
    time, *peaks = play_stream(timers, JOBS["rendition"], elements, frames, memory)
    return Noted(time, f"into {encoder}"), *peaks
