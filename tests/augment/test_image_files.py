import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin

from steelyard.augment._depths import deep_tiff_bytes
from steelyard.augment._frames import Frame
from steelyard.augment._image_files import Picture, _tiff_bytes

MODES = {
    "png": ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"],
    "jpg": ["L", "RGB", "CMYK"],
    "webp": ["RGB", "RGBA"],
    "bmp": ["1", "L", "P", "RGB", "RGBA"],
    "tif": ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "LAB", "I;16", "I;16B", "I", "F"],
}
GENTLE = {"transforms": "shift,brightness", "strength": 0.2}


def in_mode(image, mode):
    if mode.startswith(("I", "F")):
        dtype = {"I;16": "<u2", "I;16B": ">u2", "I": "i4", "F": "f4"}[mode]
        return Image.fromarray((np.asarray(image.convert("L"), int) * 257).astype(dtype))
    if mode == "1":
        return image.convert("L").point(lambda value: 255 * (value > 128)).convert("1")
    converted = image.quantize(16).convert(mode) if mode[0] == "P" else image.convert(mode)
    if mode in ("LA", "PA", "RGBA"):
        converted.putalpha(image.getchannel(0).point(lambda value: 255 * (value > 100)))
    return converted


def load(path):
    with Image.open(path) as image:
        image.load()
        return image


def resemblance(one, other):
    return np.corrcoef(np.ravel(one), np.ravel(other))[0, 1]


def write_png(path, rows, width, depth, colour_type):
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        header = struct.pack(">IIBB3x", width, len(rows), depth, colour_type)
        PngImagePlugin.putchunk(file, b"IHDR", header)
        lines = b"".join(b"\0" + row.tobytes() for row in rows)
        PngImagePlugin.putchunk(file, b"IDAT", zlib.compress(lines))
        PngImagePlugin.putchunk(file, b"IEND", b"")


@pytest.mark.parametrize(("suffix", "mode"), [(s, m) for s, modes in MODES.items() for m in modes])
def test_format_mode_and_size_are_kept(variants_of, photo, suffix, mode):
    source, made = variants_of(f"a.{suffix.upper()}", in_mode(photo(), mode).save)
    source = load(source)
    for new in map(load, made):
        assert (new.format, new.mode, new.size) == (source.format, mode, source.size)
        assert new.getpalette() == source.getpalette()
        assert new.has_transparency_data == source.has_transparency_data


@pytest.mark.parametrize("mode", MODES["tif"])
def test_a_frame_survives_the_trip_to_its_canvas(photo, mode):
    image = in_mode(photo(), mode)
    frame = Frame.of(image)
    back = frame.showing(frame.canvas.pixels).image()
    if mode == "LAB":
        assert resemblance(back.convert("RGB"), photo()) > 0.99
    else:
        np.testing.assert_array_equal(back, image)


@pytest.mark.parametrize(("mode", "key"), [("P", 3), ("L", 77), ("RGB", (1, 2, 3))])
def test_a_transparent_colour_stays_in_its_place(variants_of, photo, mode, key):
    image = in_mode(photo(), mode)
    image.paste(key, (0, 0, 20, 30))
    source, made = variants_of(
        "a.png", lambda path: image.save(path, transparency=key), transforms="brightness,noise"
    )
    for new in made:
        alphas = [load(path).convert("RGBA").getchannel("A") for path in (source, new)]
        np.testing.assert_array_equal(*alphas)


@pytest.mark.parametrize(("channels", "colour_type"), [(2, 4), (3, 2), (4, 6)])
def test_png_of_16_bit_colour_keeps_its_low_bytes(variants_of, channels, colour_type):
    values = np.random.default_rng(0).integers(0, 65536, (9, 7, channels)).astype(">u2")
    source, made = variants_of(
        "a.png",
        lambda path: write_png(path, values, 7, 16, colour_type),
        transforms="brightness",
        strength=0.01,
    )
    np.testing.assert_array_equal(Picture(source)._frames[0].values, values)
    for new in made:
        assert new.read_bytes()[24:26] == bytes([16, colour_type])
        np.testing.assert_allclose(Picture(new)._frames[0].values, values, rtol=0.002, atol=1)


@pytest.mark.parametrize(
    ("mode", "channels", "dtype"),
    [("RGB", 3, "u2"), ("RGBA", 4, "u2"), ("CMYK", 4, "u2"), ("I", 1, "i2")],
)
def test_tiff_of_16_bits_keeps_them(variants_of, mode, channels, dtype):
    values = np.random.default_rng(0).integers(0, 65536, (2, 9, 7, channels)).astype(dtype)
    data = _tiff_bytes([Frame(page, mode) for page in values], [{"dpi": (300, 300)}] * 2)
    _, made = variants_of(
        "a.tif", lambda path: path.write_bytes(data), transforms="brightness", strength=0.005
    )
    for new in made:
        assert load(new).tag_v2[258] == (16,) * channels
        np.testing.assert_allclose([page.values for page in Picture(new)._frames], values, atol=51)


def test_png_of_4_bit_grey(variants_of, photo):
    grey = np.asarray(photo().convert("L")) >> 4
    packed = grey[:, ::2] << 4 | grey[:, 1::2]
    _, made = variants_of("a.png", lambda path: write_png(path, packed, 40, 4, 0), **GENTLE)
    for new in made:
        assert new.read_bytes()[24:26] == bytes([4, 0])
        assert resemblance(load(new), grey) > 0.95


def test_12_bit_data_stays_within_12_bits(variants_of, photo):
    values = np.asarray(photo().convert("L"), np.uint16) * 16 + 15
    _, made = variants_of("a.png", Image.fromarray(values).save, strength=3)
    assert all(255 < np.max(load(new)) < 4096 for new in made)


@pytest.mark.parametrize(
    ("suffix", "mode"), [("png", "RGBA"), ("png", "P"), ("webp", "RGB"), ("tif", "L")]
)
def test_every_frame_is_kept(variants_of, photo, suffix, mode):
    first, *rest = frames = [photo(seed).convert(mode) for seed in range(3)]
    options = {"save_all": True, "append_images": rest, "duration": [50, 60, 70]}
    _, made = variants_of(f"a.{suffix}", lambda path: first.save(path, **options), **GENTLE)
    with Image.open(made[0]) as new:
        for index, (frame, old) in enumerate(zip(ImageSequence.Iterator(new), frames, strict=True)):
            assert resemblance(frame.convert("L"), old.convert("L")) > 0.9
            assert frame.mode == mode
            assert suffix == "tif" or frame.info["duration"] == 50 + 10 * index


def test_pages_keep_their_own_size_mode_and_compression(variants_of, photo):
    fax = in_mode(photo(size=(20, 50)), "1")
    fax.encoderinfo = {"compression": "group4"}
    options = {"save_all": True, "append_images": [fax], "compression": "tiff_lzw"}
    source, made = variants_of("a.tif", lambda path: photo().save(path, **options))

    def pages(path):
        with Image.open(path) as image:
            return [(p.size, p.mode, p.info["compression"]) for p in ImageSequence.Iterator(image)]

    assert pages(made[0]) == pages(source)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_new_files_are_upright_with_a_profile_and_no_location(variants_of, photo, suffix):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F], exif[0x8825] = 6, "Secret camera", {1: "N", 2: (52.0, 1.0, 2.0)}
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    options = {
        "exif": exif.tobytes(),
        "icc_profile": profile,
        "xmp": b"Secret",
        "comment": "Secret",
    }
    source, made = variants_of(f"a.{suffix}", lambda path: photo().save(path, **options), **GENTLE)
    assert b"Secret" in source.read_bytes()
    for path in made:
        with Image.open(path) as new:
            assert not {0x0112, 0x8825} & set(new.getexif())
            assert new.info["icc_profile"] == profile
            assert resemblance(ImageOps.exif_transpose(new), photo().rotate(-90, expand=True)) > 0.9
        assert b"Secret" not in path.read_bytes()


def test_jpeg_keeps_its_quality_whatever_its_name(variants_of, photo):
    source, made = variants_of(
        "a.png", lambda p: photo().save(p, "JPEG", quality=97, subsampling=0)
    )
    assert load(made[0]).quantization == load(source).quantization
    assert load(made[0]).layer == load(source).layer


def test_a_phones_second_picture_is_dropped(variants_of, photo):
    options = {"save_all": True, "append_images": [photo(1, (8, 8))]}
    _, made = variants_of("a.jpg", lambda path: photo().save(path, "MPO", **options))
    assert load(made[0]).format == "JPEG"


@pytest.mark.parametrize("lossless", [True, False])
def test_webp_stays_lossless_or_lossy(variants_of, photo, lossless):
    _, made = variants_of("a.webp", lambda path: photo().save(path, lossless=lossless))
    assert (b"VP8L" in made[0].read_bytes()) == lossless


@pytest.mark.parametrize("size", [(1, 1), (1, 50), (300, 2), (16, 16)])
def test_blank_and_tiny_pictures_get_distinct_variants(variants_of, size):
    _, made = variants_of("a.png", Image.new("RGB", size).save)
    assert load(made[0]).size == size


def test_unsigned_32_bit_tiff_does_not_wrap(variants_of):
    values = np.linspace(1e9, 4e9, 12).astype(np.uint32).reshape(3, 4, 1)
    data = deep_tiff_bytes(Frame(values, "I"), {})
    _, made = variants_of("a.tif", lambda path: path.write_bytes(data), transforms="contrast")
    np.testing.assert_allclose(Picture(made[0])._frames[0].values, values, rtol=0.25)


def test_white_stays_zero(variants_of, photo):
    image = in_mode(photo(), "I;16")
    _, made = variants_of("a.tif", lambda path: image.save(path, tiffinfo={262: 0}), **GENTLE)
    assert load(made[0]).tag_v2[262] == 0
    assert resemblance(load(made[0]), image) > 0.9


def test_damaged_exif_is_no_obstacle(variants_of, photo):
    _, made = variants_of("a.png", lambda path: photo().save(path, exif=b"Exif\0\0nonsense"))
    assert load(made[0]).size == photo().size
