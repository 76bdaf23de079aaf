import pytest

from edgekit.io.datasets import find_pairs


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def found(root, *args, **options):
    pairs = find_pairs(*args, **options)
    return [[file.relative_to(root).as_posix() for file in (p.item, *p.labels)] for p in pairs]


@pytest.mark.parametrize(
    ("split", "image", "label"),
    [
        ("val", "data/images/val/1.jpg", "data/groundTruth/val/1.mat"),
        ("train", "edges/imgs/train/rgbr/real/1.jpg", "edges/edge_maps/train/rgbr/real/1.png"),
        ("test", "edges/imgs/test/rgbr/1.jpg", "edges/edge_maps/test/rgbr/1.png"),
        (None, "images/day 1/a.b.JPG", "labels/day 1/a.b.png"),
    ],
)
def test_known_layouts(tmp_path, split, image, label):
    tree(tmp_path, image, label)
    assert found(tmp_path, tmp_path, split=split) == [[image, label]]


def test_a_folder_without_splits_is_taken_whole_unless_one_is_asked_for(tmp_path):
    tree(tmp_path, "images/day 1/a.jpg", "labels/day 1/a.png", "images/b.jpg", "labels/b.png")
    assert len(find_pairs(tmp_path)) == 2
    with pytest.raises(ValueError, match="has no 'train' split"):
        find_pairs(tmp_path, split="train+val")


@pytest.mark.parametrize(
    "labels", [("a_1.png", "a_2.png"), ("a/1.png", "a/2.png"), ("x/a.png", "y/a.png")]
)
def test_several_people(tmp_path, labels):
    labels = [f"labels/{name}" for name in labels]
    tree(tmp_path, "images/a.jpg", *labels)
    assert found(tmp_path, tmp_path) == [["images/a.jpg", *labels]]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("labels/a_2.png", r"a_2\.png has no partner"),
        ("images/b.jpg", r"b\.jpg has no label"),
        ("images/a.png", "same stem"),
        ("labels/a.mat", "same stem"),
    ],
)
def test_leftovers_and_twins_are_named(tmp_path, extra, message):
    tree(tmp_path, "images/a.jpg", "labels/a.png", extra)
    with pytest.raises(ValueError, match=message):
        find_pairs(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "i/a.jpg l/é.png",
        "\ufeff# a comment\r\n\r\ni\\a.jpg   l\\é.png 0.5 \r\n",
        'i/a.jpg\tl/é.png\n"i/a.jpg" "l/é.png"\n',
        '[["i/a.jpg", "l/é.png"]]',
    ],
)
def test_list_files_as_people_save_them(tmp_path, text):
    tree(tmp_path, "i/a.jpg", "l/é.png")
    (tmp_path / "train.lst").write_bytes(text.encode())
    assert found(tmp_path, tmp_path / "train.lst") == [["i/a.jpg", "l/é.png"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a.jpg", "an image and a label"),
        (b"a.jpg b.png", r"a\.jpg, which does not exist"),
        ("a b".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_list_names_the_cause(tmp_path, text, message):
    (tmp_path / "train.lst").write_bytes(text)
    with pytest.raises(ValueError, match=message):
        find_pairs(tmp_path / "train.lst")


@pytest.mark.parametrize(
    "layout", ["images/{}/a.jpg labels/{}/a.png", "{}/images/a.jpg {}/labels/a.png"]
)
@pytest.mark.parametrize("options", [{"implied": "test"}, {"split": "test"}, {"split": "val+test"}])
def test_a_missing_split_lists_those_that_exist(tmp_path, layout, options):
    for split in ("train", "val"):
        tree(tmp_path, *layout.format(split, split).split())
    with pytest.raises(ValueError, match="has no 'test' split; it has train, val"):
        find_pairs(tmp_path, **options)


@pytest.mark.parametrize(
    "text",
    [
        '"my photos/a, b.jpg"\t"my labels/a.png"',
        "my photos/a, b.jpg\tmy labels/a.png\t\n",
        "'my photos/a, b.jpg' 'my labels/a.png'",
        'image,label\n"my photos/a, b.jpg",my labels/a.png',
        "Survey 2\n;;\nid;mask;image\n1;my labels/a.png;my photos/a, b.jpg",
    ],
)
def test_lists_with_quotes_separators_and_headings(tmp_path, text):
    pair = ["my photos/a, b.jpg", "my labels/a.png"]
    tree(tmp_path, *pair)
    (tmp_path / "list.csv").write_text(text)
    assert found(tmp_path, tmp_path / "list.csv") == [pair]
