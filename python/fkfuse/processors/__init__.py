"""Stand-ins for the image processors of transformers, timm and Ultralytics.

SPDX-License-Identifier: LGPL-2.1-or-later

    processor = fkfuse.processor("facebook/dinov2-small")
    model(**processor(images, return_tensors="pt"))
"""

from ._base import Features, Processor
from ._load import processor

__all__ = ["Features", "Processor", "processor"]
