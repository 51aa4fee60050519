"""Plays a video through one fused kernel, prints the frame rate and leaves a picture.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from pictures import new_picture_parser, show

if __name__ == "__main__":
    show(new_picture_parser("demo", __doc__).parse_args())
