"""The rows of the stand-ins for models' processors, against those of transformers.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from python_rows import ask

# The processors' types, and the settings in which the well-known models differ from the defaults.
PROCESSORS = {
    "clip": ("CLIPImageProcessor", {}),
    "siglip2": ("Siglip2ImageProcessor", {}),
    "llava-next": (
        "LlavaNextImageProcessor",
        {"size": {"shortest_edge": 336}, "crop_size": {"height": 336, "width": 336}},
    ),
    "qwen2-vl": ("Qwen2VLImageProcessor", {"min_pixels": 3136, "max_pixels": 12845056}),
}


def time_processor(timers, name, kind):
    if kind == "cuda":
        timers.require_gpu()
    return ask(timers, name, kind, script="processor_timings.py")


def add_processor_rows(add_row):
    for name, (type_name, _) in PROCESSORS.items():
        work = f"{type_name} on pictures of about 1080p that all differ in size"
        for group, kinds, factor in ("cpu", ("images", "tensors"), 4), ("gpu", ("cuda",), 8):
            row = add_row(f"{group}/processors/{name}", work)
            for kind in kinds:
                names = f"fkfuse, {kind}", f"transformers, {kind}"
                row.measure(names, time_processor, name, kind)
                row.compare(*names, at_least=factor)
