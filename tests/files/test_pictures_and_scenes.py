import numpy as np
import pandas as pd
import pillow_heif
import pytest
from PIL import Image, TiffImagePlugin, TiffTags

from etgtools.files.images import image_size, read_image, read_mask
from etgtools.files.scenes import read_scene, resolve_scene, write_scene
from etgtools.files.writing import replacing, write_table
from gazemodel.errors import InputError
from gazemodel.scene import Scene

TEXT = np.zeros((64, 96), bool)
TEXT[16:32, 24:72] = True


def painted(ink, ground):
    return np.where(TEXT[..., None], ink, ground).astype(np.uint8).squeeze()


def with_palette(indexes, palette):
    image = Image.fromarray(indexes)
    image.putpalette(palette)
    return image


def trimmed(margin):
    pixels = painted([255, 255, 255, 255], [0, 0, 0, 255])
    pixels[margin] = 255, 255, 255, 0
    return Image.fromarray(pixels)


MASKS = {
    "grey.png": Image.fromarray(painted([255], [0])),
    "ones.png": Image.fromarray(painted([1], [0])),
    "bits.png": Image.fromarray(TEXT),
    "deep.png": Image.fromarray(TEXT * np.uint16(65535)),
    "blue.png": Image.fromarray(painted([0, 0, 128], [0, 0, 0])),
    "palette.png": with_palette(painted([0], [1]), [128, 0, 0, 0, 0, 0]),
    "black on clear.png": Image.fromarray(painted([0, 0, 0, 255], [255, 255, 255, 0])),
    "opaque.png": Image.fromarray(painted([255, 255, 255, 255], [0, 0, 0, 255])),
    "float.tif": Image.fromarray(TEXT * np.float32(0.9)),
    "clear edge.png": trimmed(np.s_[:, 0]),
    "clear sky and floor.png": trimmed(np.r_[:8, 38:64]),
    "lossy.jpg": Image.fromarray(painted([255], [0])),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_read_the_same_however_they_were_saved(tmp_path, name):
    MASKS[name].save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name, (96, 64)), TEXT)


@pytest.mark.parametrize(
    ("pixels", "size_px", "cause"),
    [
        (painted([255], [0]), (100, 64), "is 96x64 px but its picture is 100x64"),
        (painted([0], [255]), None, "dark on light"),
        (np.random.default_rng(0).integers(0, 255, (64, 96), np.uint8), None, "looks like a photograph"),
    ],
)
def test_doubtful_masks_are_refused(tmp_path, pixels, size_px, cause):
    Image.fromarray(pixels).save(tmp_path / "mask.png")
    with pytest.raises(InputError, match=cause):
        read_mask(tmp_path / "mask.png", size_px)


def test_cut_off_and_oversized_pictures_are_refused(tmp_path):
    Image.effect_noise((200, 200), 50).save(tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:3000])
    with pytest.raises(InputError, match=r"cut\.jpg: .*truncated"):
        read_image(tmp_path / "cut.jpg")
    Image.new("1", (40_000, 8)).save(tmp_path / "wide.png")
    with pytest.raises(InputError, match="over the limit"):
        read_image(tmp_path / "wide.png")


def test_a_scene_comes_from_options_file_tags_or_shape_and_is_never_guessed(tmp_path):
    tags = b"".join(
        b"<GPano:%bPixels>%d</GPano:%bPixels>" % (name, value, name)
        for name, value in {
            b"CroppedAreaImageWidth": 2200,
            b"CroppedAreaImageHeight": 600,
            b"CroppedAreaTop": 500,
            b"FullPanoWidth": 3600,
            b"FullPanoHeight": 1800,
        }.items()
    )
    Image.new("L", (220, 60)).save(tmp_path / "resized.jpg", xmp=tags)
    Image.new("L", (220, 40)).save(tmp_path / "cropped.jpg", xmp=tags)
    Image.new("L", (200, 100)).save(tmp_path / "sphere.png")
    assert resolve_scene(tmp_path / "resized.jpg") == Scene(220, 60, "equirectangular", 220, 10)
    assert resolve_scene(tmp_path / "sphere.png").wraps
    assert resolve_scene(tmp_path / "sphere.png", "flat") == Scene(200, 100, "flat")
    with pytest.raises(InputError, match="`projection`"):
        resolve_scene(tmp_path / "cropped.jpg")

    write_scene(tmp_path / "scene.json", sweep := Scene(200, 100, "cylindrical", 140, 3.5))
    assert resolve_scene(tmp_path / "sphere.png", beside=tmp_path / "fixations.csv") == sweep
    with pytest.raises(InputError, match="200x100"):
        resolve_scene(tmp_path / "resized.jpg", beside=tmp_path / "fixations.csv")


def test_the_first_scene_format_still_opens(tmp_path):
    (tmp_path / "scene.json").write_text(
        '{"format_version": 1, "width_px": 2200, "height_px": 600, "projection": "cylindrical",'
        ' "width_deg": 220.5, "horizon_offset_px": -12.0}',
        encoding="utf-8",
    )
    assert read_scene(tmp_path / "scene.json") == Scene(2200, 600, "cylindrical", 220.5, -12)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table(
        tmp_path / "t.csv",
        pd.DataFrame({"name": ["=1+1", "P1"], "x": [-1.5, np.nan], "p_value": [1e-9, 0.5]}),
    )
    assert (tmp_path / "t.csv").read_text(encoding="utf-8") == "name,x,p_value\n'=1+1,-1.5,1e-09\nP1,,0.5\n"


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "kept.txt").write_text("old", encoding="utf-8")
    with pytest.raises(OSError, match=r"kept\.txt"), replacing(tmp_path / "kept.txt") as draft:
        draft.write_text("half", encoding="utf-8")
        raise OSError(28, "No space left on device")
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["old"]


def test_the_callers_size_guard_neither_stops_us_nor_is_switched_off(tmp_path, monkeypatch):
    Image.new("RGB", (60, 40)).save(tmp_path / "a.tif")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_image(str(tmp_path / "a.tif")).shape == (40, 60, 3)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(tmp_path / "a.tif")


@pytest.mark.parametrize("suffix", ["tif", "png"])
@pytest.mark.parametrize(
    ("orientation", "shown"), [(5, TEXT.T), (6, np.rot90(TEXT, -1)), (8, np.rot90(TEXT))]
)
def test_turned_pictures_are_upright(tmp_path, suffix, orientation, shown):
    path, exif = tmp_path / f"a.{suffix}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(painted([255] * 3, [0] * 3)).save(path, exif=exif)
    assert image_size(path) == (64, 96)
    assert np.array_equal(read_image(path, grey=True) > 0, shown)
    assert np.array_equal(read_mask(path, (64, 96)), shown)


@pytest.mark.parametrize("grey", [np.float32(0.4), np.float32(102), np.int32(102), np.uint16(102 * 257)])
def test_deep_greys_keep_their_brightness(tmp_path, grey):
    Image.fromarray(TEXT * grey).save(tmp_path / "a.tif")
    assert np.array_equal(read_image(tmp_path / "a.tif"), painted([102] * 3, [0] * 3))


def test_photo_sphere_tags_stored_as_text(tmp_path):
    sizes = {"CroppedAreaImageWidth": 96, "CroppedAreaImageHeight": 64, "CroppedAreaTop": 64}
    sizes |= {"FullPanoWidth": 384, "FullPanoHeight": 192}
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.tagtype[700] = TiffTags.ASCII
    tags[700] = " ".join(f'GPano:{name}Pixels="{value}"' for name, value in sizes.items())
    Image.fromarray(painted([255], [0])).save(tmp_path / "a.tif", tiffinfo=tags)
    assert (resolve_scene(tmp_path / "a.tif").width_deg, read_image(tmp_path / "a.tif").max()) == (90, 255)


def test_a_phones_heic_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    picture = pillow_heif.from_bytes("RGB", (96, 64), painted([255] * 3, [0] * 3).tobytes())
    picture.save(tmp_path / "a.HEIC", exif=exif.tobytes())
    assert np.array_equal(read_image(tmp_path / "a.HEIC", grey=True) > 127, np.rot90(TEXT, -1))
    (tmp_path / "cut.heic").write_bytes((tmp_path / "a.HEIC").read_bytes()[:-40])
    with pytest.raises(InputError, match="cannot be read as a picture"):
        read_image(tmp_path / "cut.heic")
