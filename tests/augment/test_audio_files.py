import numpy as np
import pytest

from steelyard.augment import augment_folder
from steelyard.exceptions import SteelyardWarning

soundfile = pytest.importorskip("soundfile")

FORMATS = {
    "WAV": ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "IMA_ADPCM"],
    "WAVEX": ["PCM_24"],
    "FLAC": ["PCM_16", "PCM_24"],
    "OGG": ["VORBIS", "OPUS"],
}


def loud_stereo(frames=4000):
    wave = np.sin(np.arange(frames) / 9)
    return np.column_stack([0.999 * np.sign(wave), 0.2 * wave])


@pytest.mark.parametrize(("kind", "subtype"), [(k, s) for k in FORMATS for s in FORMATS[k]])
def test_format_is_kept_and_nothing_clips(variants_of, out, kind, subtype):
    source, made = variants_of(
        f"a.{kind.removesuffix('EX')}",
        lambda path: soundfile.write(path, loud_stereo(), 16000, subtype, format=kind),
    )
    for new in made:
        info = soundfile.info(new)
        assert (info.format, info.subtype, info.samplerate, info.channels) == (
            kind,
            subtype,
            16000,
            2,
        )
        assert info.frames == soundfile.info(source).frames
        assert 0.3 < abs(soundfile.read(new)[0]).max() < 0.999


@pytest.mark.parametrize(("name", "subtype"), [("a.ogg", "VORBIS"), ("a.wav", "FLOAT")])
def test_bytes_owe_nothing_to_the_clock(variants_of, tmp_path, name, subtype):
    source, made = variants_of(name, lambda p: soundfile.write(p, loud_stereo(), 8000, subtype))
    augment_folder(source.parents[1], tmp_path / "again")
    data = made[0].read_bytes()
    assert data == (tmp_path / "again" / "rare" / made[0].name).read_bytes()
    assert subtype != "FLOAT" or data.partition(b"PEAK")[2][8:12] == bytes(4)


@pytest.mark.parametrize("samples", [np.zeros(800), [0.5], [0.1, -0.2, 0.3], np.ones((9, 6)) / 2])
def test_silent_and_very_short_recordings(variants_of, samples):
    _, made = variants_of("a.wav", lambda path: soundfile.write(path, samples, 44100))
    assert all(soundfile.info(new).frames == len(samples) for new in made)


def test_length_follows_speed_where_lengths_differ(tmp_path, out, manifest):
    for name, frames in {"a/1": 900, "a/2": 800, "a/3": 700, "b/1": 1000}.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "in" / f"{name}.wav", loud_stereo(frames) / 2, 8000)
    augment_folder(tmp_path / "in", out, transforms="speed")
    made = [row for row in manifest() if row["synthetic"] == "true"]
    lengths = [round(1000 / float(row["transforms"].removeprefix("speed="))) for row in made]
    assert [soundfile.info(out / row["file"]).frames for row in made] == lengths != []
    assert "<audio" in (out / "contact_sheet.html").read_text()


def test_noise_is_at_the_set_ratio(variants_of):
    source, made = variants_of(
        "a.wav",
        lambda path: soundfile.write(path, loud_stereo() / 4, 8000),
        transforms="noise",
        snr=12,
    )
    clean = soundfile.read(source)[0]
    for new in made:
        noise = soundfile.read(new)[0] - clean
        assert 10 * np.log10(np.sum(clean**2) / np.sum(noise**2)) == pytest.approx(12, abs=0.01)


def test_damaged_and_oversized_recordings_are_named(make_folder, out, monkeypatch):
    monkeypatch.setattr("steelyard.augment._audio_files.MAX_SAMPLES", 9000)
    rare = make_folder({"common": 2, "rare": 1}) / "rare"
    for name, frames in {"cut": 4000, "empty": 0, "long": 5000}.items():
        soundfile.write(rare / f"{name}.wav", loud_stereo(frames), 8000)
    (rare / "cut.wav").write_bytes((rare / "cut.wav").read_bytes()[:5000])
    (rare / "text.flac").write_text("not a recording")
    with pytest.warns(SteelyardWarning) as caught:
        assert augment_folder(rare.parent, out)["rare"] == (1, 1, 0)
    assert [str(warning.message) for warning in caught] == [
        "Skipped rare/cut.wav: it is cut short.",
        "Skipped rare/empty.wav: it holds no sound.",
        "Skipped rare/long.wav: it declares 10,000 samples; the limit is 9,000.",
        "Skipped rare/text.flac: Format not recognised.",
    ]
