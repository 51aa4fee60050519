"""What OpenCV and Pillow make of a picture of height, width and channels.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

import cv2
import numpy as np
from PIL import Image

# Some builds hand resizing to Intel's IPP, whose results differ from OpenCV's own.
cv2.ipp.setUseIPP(False)
cv2.setNumThreads(1)

BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
}


def opencv_resize(picture, size, interpolation=cv2.INTER_LINEAR):
    if picture.shape == (1, 1, 3):  # OpenCV 4.5.4 misreads such an array.
        return np.dstack([opencv_resize(picture[..., c], size, interpolation) for c in range(3)])
    return np.atleast_3d(cv2.resize(picture, size, interpolation=interpolation))


def area_slips(before, after):
    """Marks the places where OpenCV, enlarging by area, floors 0.99... in place of a whole number.

    It then takes the pixel before the right one.
    """
    x = np.arange(after)
    return np.floor(x * (1 / (after / before))) != x * before // after


def pillow_resize(picture, size, resample=Image.BILINEAR):
    """Takes Pillow's 8-bit or float path, by the picture's type."""
    planes = np.ascontiguousarray(picture.transpose(2, 0, 1))
    return np.dstack([np.asarray(Image.fromarray(p).resize(size, resample)) for p in planes])


def pad(picture, left, top, right, bottom, border="constant", fill=(0, 0, 0)):
    padded = cv2.copyMakeBorder(picture, top, bottom, left, right, BORDERS[border], value=fill)
    return np.atleast_3d(padded)


def short_side(size, short):
    """The size that torchvision's Resize gives."""
    return tuple(side * short // min(size) for side in size)


def centre_crop(picture, size):
    """torchvision's CenterCrop."""
    x, y = round((picture.shape[1] - size[0]) / 2), round((picture.shape[0] - size[1]) / 2)
    return picture[y : y + size[1], x : x + size[0]]


def letterbox(picture, size, resize=opencv_resize, fill=114, centre=True, upscale=True, stride=0):
    """Ultralytics' LetterBox."""
    height, width = picture.shape[:2]
    scale = min(size[0] / width, size[1] / height)
    if not upscale:
        scale = min(scale, 1)
    inner = max(round(width * scale), 1), max(round(height * scale), 1)
    spare = np.subtract(size, inner) % stride if stride else np.subtract(size, inner)
    before = spare // 2 * centre
    sides = map(int, (*before, *(spare - before)))
    return pad(resize(picture, inner), *sides, fill=np.broadcast_to(fill, 3).tolist())
