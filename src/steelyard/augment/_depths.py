"""The bit depths that Pillow does not keep.

It narrows 16-bit colour to 8 bits, widens 2- and 4-bit grey, and holds signed 16-bit and unsigned
32-bit grey as signed 32-bit. A model can spot a rare class that is stored unlike the others.
"""

import io
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFile, ImageOps, PngImagePlugin, TiffImagePlugin

from steelyard._arrays import Array
from steelyard.augment._frames import Frame

Chunks = dict[bytes, bytes]

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_APPEARANCE = b"IHDR PLTE tRNS iCCP sRGB gAMA cHRM cICP pHYs".split()
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_PHOTOMETRIC = {"I": 1, "RGB": 2, "RGBA": 2, "CMYK": 5}


def raw_mode(image: ImageFile.ImageFile) -> str:
    """Pillow's name for the layout on disk of a PNG or TIFF frame that is not yet loaded."""
    arguments = image.tile[0].args if image.tile and image.format in ("PNG", "TIFF") else ""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def load_upright(image: Image.Image) -> None:
    image.load()
    with suppress(SyntaxError, ValueError, TypeError, struct.error):  # Bad EXIF spoils no pixel.
        ImageOps.exif_transpose(image, in_place=True)


def tiff_tag(image: Image.Image, tag: int) -> Any:
    return getattr(image, "tag_v2", {}).get(tag)


def is_narrowed(image: Image.Image, raw: str) -> bool:
    bits = tiff_tag(image, TiffImagePlugin.BITSPERSAMPLE) or [8]
    return len(image.getbands()) > 1 and (";16" in raw or max(bits) > 8)


def exact_frame(path: Path, image: Image.Image, raw: str) -> Frame | None:
    """Return the loaded, upright `image` at its true depth, if that is not Pillow's."""
    layout, _, depth = raw.partition(";")
    if tiff_tag(image, TiffImagePlugin.PLANAR_CONFIGURATION) == 2 and layout != "I":
        return None  # Pillow ignores the raw mode of separate planes.
    if raw == "LA;16B":
        return Frame(_decode_as(path, 0, "RGBA").view(">u2").astype(np.uint16), "LA")
    if layout in ("RGB", "RGBX", "RGBA", "CMYK") and depth.startswith("16"):
        # Pillow keeps each sample's high byte. Told the other byte order, it keeps the low one.
        low = _decode_as(path, image.tell(), raw[:-1] + _OTHER_BYTE[raw[-1]])
        return Frame.of(image, np.asarray(image).astype(np.uint16) << 8 | low)
    signed = depth.endswith("S")
    if image.mode == "I" and depth.startswith("16" if signed else "32"):
        return Frame.of(image, np.asarray(image).astype(np.int16 if signed else np.uint32))
    if image.format == "PNG" and raw in ("L;2", "L;4"):
        step = 255 // (2 ** int(depth) - 1)
        greys = np.arange(0, 256, step)
        opacity = 255 * (greys // step != image.info.get("transparency", -1))
        palette = np.column_stack([greys, greys, greys, opacity]).astype(np.uint8)
        return Frame(np.atleast_3d(np.asarray(image) // step), "P", palette)
    return None


def _decode_as(path: Path, page: int, raw: str) -> Array:
    with path.open("rb") as stream, Image.open(stream) as image:
        image.seek(page)
        image.tile = [
            tile._replace(args=(raw, *tile.args[1:]) if isinstance(tile.args, tuple) else raw)
            for tile in image.tile
        ]
        load_upright(image)
        return np.asarray(image)


def png_appearance(path: Path) -> Chunks:
    """The chunks that say how a PNG's pixels look, in order. None of them says who or where."""

    def chunks(stream: io.BufferedReader) -> Iterator[tuple[bytes, bytes]]:
        while (header := struct.unpack(">I4s", stream.read(8)))[1] != b"IDAT":
            yield header[1], stream.read(header[0] + 4)[:-4]

    with path.open("rb") as stream:
        stream.seek(len(_PNG_SIGNATURE))
        return {name: data for name, data in chunks(stream) if name in _APPEARANCE}


def png_bytes(frame: Frame, appearance: Chunks) -> bytes:
    """Write a still PNG of any depth. Unlike Pillow's writer, this lets other threads run."""
    height, width, _ = frame.values.shape
    depth, colour_type = appearance[b"IHDR"][8:10]
    rows = frame.values.astype(">u2" if depth == 16 else "u1").view(np.uint8).reshape(height, -1)
    if depth < 8:
        bits = np.unpackbits(rows[..., None], axis=2)[..., -depth:]
        rows = np.packbits(bits.reshape(height, -1), axis=1)
    lines = np.full((height, 1 + rows.shape[1]), 2, np.uint8)  # Filter 2: less the row above.
    lines[:, 1:] = rows
    lines[1:, 1:] -= rows[:-1]
    header = struct.pack(">IIBB3x", width, height, depth, colour_type)
    chunks = appearance | {b"IHDR": header, b"IDAT": zlib.compress(lines.data, 3), b"IEND": b""}
    buffer = io.BytesIO()
    buffer.write(_PNG_SIGNATURE)
    for name, data in chunks.items():
        PngImagePlugin.putchunk(buffer, name, data)
    return buffer.getvalue()


def is_deep(frame: Frame) -> bool:
    """Whether a frame's values are of another type than Pillow gives its mode."""
    usual = np.int32 if frame.mode == "I" else np.uint8
    return frame.mode in _PHOTOMETRIC and frame.values.dtype != usual


def deep_tiff_bytes(frame: Frame, options: dict[str, Any]) -> bytes:
    """Write integer samples as one uncompressed strip."""
    height, width, channels = frame.values.shape
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags[TiffImagePlugin.IMAGEWIDTH] = width
    tags[TiffImagePlugin.IMAGELENGTH] = tags[TiffImagePlugin.ROWSPERSTRIP] = height
    tags[TiffImagePlugin.SAMPLESPERPIXEL] = channels
    tags[TiffImagePlugin.BITSPERSAMPLE] = (8 * frame.values.itemsize,) * channels
    tags[TiffImagePlugin.SAMPLEFORMAT] = (2 if frame.values.dtype.kind == "i" else 1,) * channels
    tags[TiffImagePlugin.COMPRESSION] = 1
    tags[TiffImagePlugin.PHOTOMETRIC_INTERPRETATION] = _PHOTOMETRIC[frame.mode]
    tags[TiffImagePlugin.STRIPOFFSETS] = 0  # Pillow counts it from the end of the tags.
    tags[TiffImagePlugin.STRIPBYTECOUNTS] = frame.values.nbytes
    if frame.mode == "RGBA":
        tags[TiffImagePlugin.EXTRASAMPLES] = 2
    if "icc_profile" in options:
        tags[TiffImagePlugin.ICCPROFILE] = options["icc_profile"]
    if "dpi" in options:
        tags[TiffImagePlugin.X_RESOLUTION], tags[TiffImagePlugin.Y_RESOLUTION] = options["dpi"]
    buffer = io.BytesIO()
    tags.save(buffer)
    return buffer.getvalue() + frame.values.astype(frame.values.dtype.newbyteorder("<")).tobytes()
