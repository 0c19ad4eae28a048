"""Recordings: read, and written again with the same rate, channels and sample format."""

import io
import re
import zlib
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

from steelyard._arrays import Array
from steelyard._threads import spans
from steelyard.augment._audio_transforms import HEADROOM, draw_recipe, limit, peak, transform
from steelyard.augment._media import Variant, fingerprint_of
from steelyard.augment._recipes import Settings
from steelyard.exceptions import InputError

MAX_SAMPLES = 60_000_000
_WRITE_FRAMES = 1 << 14  # The Vorbis encoder puts a whole block on the stack.
_UNKNOWN_LENGTH = 0x7FFF0000  # Programs that write WAV to a pipe declare about this much, or more.
_ATTEMPTS = 8
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Recording:
    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
                _check_header(file)
                self._samples = _read(file)
                self._rate = file.samplerate
                self._format = {"format": file.format, "subtype": file.subtype}
        except soundfile.LibsndfileError as error:
            raise InputError(error.error_string) from error
        if not self._samples.size:
            raise InputError("it holds no sound")
        if not np.isfinite(self._samples).all():
            raise InputError("some of its samples are not numbers")
        self.cells = self._samples.size
        self.fingerprint = fingerprint_of([self._samples])

    def variant(self, settings: Settings, rng: np.random.Generator) -> Variant:
        recipe = draw_recipe(settings, rng)
        samples = transform(self._samples, self._rate, recipe, rng, settings.keep_length)
        unbounded = self._format["subtype"] in ("FLOAT", "DOUBLE")
        full_scale = max(1, peak(self._samples)) if unbounded else 1
        excess = peak(samples) / (HEADROOM * full_scale)
        # A lossy codec overshoots, so what counts is the peak that a listener would get.
        for _ in range(_ATTEMPTS):
            limit(samples, recipe, excess)
            data = self._encode(samples)
            with soundfile.SoundFile(io.BytesIO(data)) as file:
                heard = _read(file)
            if peak(heard) < 0.999 * full_scale:
                return Variant(data, fingerprint_of([heard]), recipe)
            excess = peak(heard) / (0.9 * full_scale)
        raise InputError("its codec clips")

    def preview(self, side: int) -> Image.Image:
        """The waveform's envelope, where the full height is full scale."""
        starts = np.arange(side) * len(self._samples) // side
        envelope = np.maximum.reduceat(abs(self._samples).max(axis=1), starts)
        heights = abs(np.linspace(-1, 1, side // 2 | 1))[:, None]
        return Image.fromarray(heights > envelope)

    def _encode(self, samples: Array) -> bytes:
        buffer = io.BytesIO()
        with soundfile.SoundFile(buffer, "w", self._rate, samples.shape[1], **self._format) as file:
            for block in spans(len(samples), _WRITE_FRAMES):
                file.write(samples[block])
        data = bytearray(buffer.getbuffer())
        # libsndfile puts the clock in some files, but the same seed should give the same bytes.
        if data.startswith(b"OggS"):
            _clear_ogg_serial(data)
        elif data.startswith(b"RIF") and (at := data.find(b"PEAK", 0, data.find(b"data"))) > 0:
            data[at + 12 : at + 16] = bytes(4)
        return bytes(data)


def _read(file: soundfile.SoundFile) -> Array:
    return file.read(file.frames, "float32", always_2d=True)


def _check_header(file: soundfile.SoundFile) -> None:
    if file.frames * file.channels > MAX_SAMPLES:
        raise InputError(
            f"it declares {file.frames * file.channels:,} samples; the limit is {MAX_SAMPLES:,}"
        )
    # libsndfile reads what there is of a WAV file that was cut short, and only logs the fact.
    sizes = re.search(r"^data : (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE)
    if sizes and int(sizes[2]) < 0.99 * int(sizes[1]) and int(sizes[1]) < _UNKNOWN_LENGTH:
        raise InputError("it is cut short")


def _clear_ogg_serial(data: bytearray) -> None:
    """Zero each page's stream number, and renew its checksum (RFC 3533, section 6)."""
    page = 0
    while page < len(data):
        body = page + 27 + data[page + 26]
        end = body + sum(data[page + 27 : body])
        data[page + 14 : page + 18] = data[page + 22 : page + 26] = bytes(4)
        # Ogg's CRC is zlib's with the bits in the other order, and nothing inverted.
        crc = zlib.crc32(data[page:end].translate(_REVERSED_BITS), 0xFFFFFFFF) ^ 0xFFFFFFFF
        data[page + 22 : page + 26] = crc.to_bytes(4, "big").translate(_REVERSED_BITS)
        page = end
