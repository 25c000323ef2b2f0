import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from etgtools.files.regions import read_regions
from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scene.polygons import rasterise

SCENE = Scene(80, 40, "equirectangular", 360)
SIZE = (80, 40)
SIGN = np.zeros(SCENE.shape, bool)
SIGN[10:20, 5:15] = SIGN[25:30, 40:60] = True
HALVES = [[5, 10, 15, 10, 15, 20, 5, 20], [40, 25, 60, 25, 60, 30, 40, 30]]


def masks(path, **options):
    return {region.name: rasterise([region], SCENE) for region in read_regions(path, SIZE, **options)}


def saved(folder, content, encoding="utf-8"):
    path = folder / "regions.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding=encoding)
    return path


def labelme(*shapes, size=SIZE):
    shapes = [dict(zip(("label", "shape_type", "points"), shape, strict=True)) for shape in shapes]
    return {"shapes": shapes, "imageWidth": size[0], "imageHeight": size[1]}


def coco(*annotations, images=("street.jpg",)):
    return {
        "images": [{"id": n, "file_name": name, "width": 80, "height": 40} for n, name in enumerate(images)],
        "categories": [{"id": 7, "name": "sign"}],
        "annotations": [{"image_id": 0, "category_id": 7} | annotation for annotation in annotations],
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labelme_shapes_with_one_label_make_one_region(tmp_path, encoding):
    content = labelme(
        ("sign", "polygon", np.reshape(HALVES[0], (-1, 2)).tolist()),
        ("road", "rectangle", [[4, 30], [76, 40]]),
        ("sign ", "rectangle", [[60, 30], [40, 25]]),
        ("clock", "circle", [[78, 20], [78, 30]]),
    )
    found = masks(saved(tmp_path, content, encoding))
    np.testing.assert_array_equal(found["sign"], SIGN)
    assert found["road"].sum() == 720
    assert found["clock"].sum() == pytest.approx(np.pi * 100, rel=0.02)


def column_counts(mask):
    return np.diff([0, *np.flatnonzero(np.diff(mask.T.ravel())) + 1, mask.size]).tolist()


@pytest.mark.parametrize(
    "annotations",
    [
        [{"segmentation": HALVES}],
        [{"segmentation": HALVES[0]}, {"segmentation": [], "bbox": [40, 25, 20, 5]}],
        [{"segmentation": {"size": [40, 80], "counts": column_counts(SIGN)}}],
        [
            {
                "segmentation": {
                    "size": [40, 80],
                    "counts": "b6:n000000000000000000go0K^PO0000000000000000000000000000000000000Wh0",
                }
            }
        ],  # Packed by pycocotools.
    ],
)
def test_every_kind_of_coco_outline_gives_the_same_pixels(tmp_path, annotations):
    np.testing.assert_array_equal(masks(saved(tmp_path, coco(*annotations)))["sign"], SIGN)


def test_the_picture_is_found_by_name_in_a_coco_file_of_several(tmp_path):
    content = coco(
        {"bbox": [0, 0, 2, 2]}, {"bbox": [0, 0, 3, 3], "image_id": 1}, images=["a.jpg", "x\\B.JPG"]
    )
    path = saved(tmp_path, content)
    assert masks(path, image_name="b.png")["sign"].sum() == 9
    with pytest.raises(InputError, match='0 of its 2 pictures are called "c'):
        masks(path, image_name="c.jpg")


@pytest.mark.parametrize(
    ("pixels", "name"),
    [
        (SIGN * np.uint8(3), "3"),
        (SIGN * np.uint16(300), "300"),
        (SIGN[..., None] * np.uint8([255, 128, 0]), "#ff8000"),
        (SIGN[..., None] * np.uint8([0, 0, 0, 255]), "0"),
        (np.where(SIGN[..., None], np.uint8([0, 0, 255, 90]), np.uint8([255, 255, 255, 0])), "#0000ff"),
    ],
)
def test_label_images_name_regions_by_value_or_colour(tmp_path, pixels, name):
    Image.fromarray(pixels).save(tmp_path / "labels.png")
    found = masks(tmp_path / "labels.png")
    assert list(found) == [name]
    np.testing.assert_array_equal(found[name], SIGN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a whole LabelMe or COCO file"),
        ('{"shapes": [{"label": "a"', "not a whole LabelMe or COCO file"),
        ({"shapes": [{"label": "a"}]}, "'points' is missing"),
        ([1, 2], "neither LabelMe"),
        (labelme(), "no regions"),
        (labelme(size=(40, 20)), "drawn on 40x20 px but the picture is 80x40"),
        (labelme(("a", "line", [[0, 0], [5, 5]])), "redraw it as a polygon"),
        (labelme(("a", "polygon", [[0, 0], [5, 5], [None, 1]])), "missing or far off"),
        (coco({"segmentation": {"size": [40, 80], "counts": [5, 10**12]}}), "do not add up"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"regions.json: .*{message}"):
        read_regions(saved(tmp_path, content), SIZE)


@pytest.mark.parametrize(("name", "message"), [("noise.png", "shades"), ("noise.jpg", "as PNG")])
def test_photographs_are_not_label_images(tmp_path, name, message):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, SCENE.shape, np.uint8)).save(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read_regions(tmp_path / name, SIZE)


def test_labelme_masks_and_groups(tmp_path):
    Image.fromarray(np.tri(4, 6, dtype=np.uint8)).save(png := io.BytesIO(), "PNG")
    boxes = [("sign", "rectangle", [[x, 0], [x + 2, 2]]) for x in (0, 10, 20)]
    content = labelme(*boxes, ("door", "mask", [[30, 20], [35, 23]]))
    for shape, group in zip(content["shapes"], (1, 2, 1, 7), strict=True):
        shape |= {"group_id": group, "mask": base64.b64encode(png.getvalue()).decode()}
    found = masks(saved(tmp_path, content))
    assert {name: mask.sum() for name, mask in found.items()} == {"sign 1": 8, "sign 2": 4, "door": 10}
    assert np.array_equal(found["door"][20:24, 30:36], np.tri(4, 6))


def test_a_transparent_margin_does_not_make_black_a_region(tmp_path):
    pixels = np.where(SIGN[..., None], [255, 0, 0, 255], [0, 0, 0, 255]).astype(np.uint8)
    pixels[:, 0] = 0
    Image.fromarray(pixels).save(tmp_path / "labels.png")
    assert list(masks(tmp_path / "labels.png")) == ["#ff0000"]
