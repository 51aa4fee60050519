"""Runs a chain on device memory through libfkfuse, in the process in which a peer is profiled.

SPDX-License-Identifier: LGPL-2.1-or-later
"""

from ctypes import CDLL, POINTER, Structure, byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p

MEMORY_DEVICE = 2
# Room for any structure whose fields are left at zero or to the library.
Opaque = c_uint64 * 64


class Error(Structure):
    _fields_ = (("domain", c_int), ("code", c_int), ("message", c_char_p))


class DeviceOptions(Structure):
    _fields_ = (("backend", c_char_p), ("rest", Opaque))


class Planes(Structure):
    _fields_ = (
        ("memory", c_int),
        ("data", c_void_p * 4),
        ("stride_bytes", c_size_t * 4),
        ("rest", Opaque),
    )


class Kernel:
    """For formats of one plane. It runs on the default stream, and lasts as long as the process."""

    def __init__(self, path, backend, chain, source, result):
        self.library = CDLL(str(path))
        self.strides = [frame.pixels.strides[0] for frame in (source, result)]
        shapes = Opaque(), Opaque()
        for frame, shape in zip((source, result), shapes, strict=True):
            self.call("fk_shape_parse", c_int, str(frame).encode(), shape)
        device = self.call("fk_device_new", c_void_p, byref(DeviceOptions(backend.encode())))
        parsed = self.call("fk_chain_new", c_void_p, chain.encode())
        self.kernel = self.call(
            "fk_kernel_new", c_void_p, parsed, device, shapes[0], 1, shapes[1], 1
        )

    def call(self, name, result_type, *arguments):
        function, error = getattr(self.library, name), POINTER(Error)()
        function.restype = result_type
        if result := function(*arguments, byref(error)):
            return result_type(result)
        raise RuntimeError(error.contents.message.decode())

    def run(self, *addresses):
        """Takes those of the input and the output."""
        frames = [
            byref(Planes(MEMORY_DEVICE, (address,), (stride,)))
            for address, stride in zip(addresses, self.strides, strict=True)
        ]
        self.call("fk_kernel_run", c_int, self.kernel, *frames, Opaque())
