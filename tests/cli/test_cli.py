import json
import resource
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

import edgekit


def files(folder):
    return sorted(
        p.relative_to(folder).as_posix()
        for p in folder.rglob("*")
        if p.is_file() and p.name != ".edgekit"
    )


def test_a_folder_is_mirrored_past_a_bad_file(run, tmp_path):
    (tmp_path / "in/[red]\x1b[2J.png").write_text("no image")
    code, out, err = run("detect in -o out")
    assert (code, out) == (1, "out: 3 written, 1 failed\n")
    assert err.startswith("edgekit: in/[red]\\x1b[2J.png: not an image")
    assert files(tmp_path / "out") == ["a.jpg.png", "a.png.png", "sub/b.png"]
    np.testing.assert_allclose(
        cv2.imread("out/a.png.png", 0) / 255, edgekit.nbed("in/a.png"), atol=0.002
    )
    assert run("detect in -o out --skip-existing")[1] == "out: 3 skipped, 1 failed\n"


def test_inputs_and_their_neighbours_are_never_overwritten(run, tmp_path):
    before = (tmp_path / "in/a.png").read_bytes()
    assert "is an input" in run("detect in/a.png -o in/sub/../a.png")[2]
    assert run("detect in/a.jpg -o in")[0] == 0
    assert (tmp_path / "in/a.png").read_bytes() == before
    assert (tmp_path / "in/a.edges.png").exists()


def test_outputs_among_the_inputs_are_not_taken_for_inputs(run):
    assert [run("detect in -o in/edges")[1] for _ in range(2)] == ["in/edges: 3 written\n"] * 2


def test_a_file_that_edgekit_did_not_write_is_replaced_only_on_request(run):
    mine = Path("in/b.png")
    mine.write_bytes(b"the user's own")
    code, _, err = run("detect in/sub -o in --detector sobel")
    assert (code, mine.read_bytes()) == (1, b"the user's own")
    assert "in/b.png exists" in err
    assert run("detect in/sub -o in --detector sobel --overwrite")[0] == 0
    assert run("detect in/sub -o in --detector canny")[0] == 0

    # A map that the user has since drawn on is theirs.
    Image.new("L", (9, 9)).save(mine)
    assert run("detect in/sub -o in --detector sobel")[0] == 1
    assert run("detect in/sub/b.JPG -o in/b.png --detector sobel")[0] == 0
    assert cv2.imread(str(mine)).shape == (80, 96, 3)


def test_export_leaves_another_model_of_its_default_name(run):
    Path("model.onnx").write_bytes(b"the user's own")
    code, _, err = run("export")
    assert (code, Path("model.onnx").read_bytes()) == (1, b"the user's own")
    assert "model.onnx exists" in err


def test_a_copied_output_folder_is_still_edgekits_and_a_link_is_not(run):
    run("detect in/sub -o out --detector sobel")
    shutil.copytree("out", "copy")
    assert run("detect in/sub -o copy --detector canny")[0] == 0
    Path("out/b.png").rename("kept.png")
    Path("out/b.png").symlink_to("../kept.png")
    assert run("detect in/sub -o out --detector sobel")[0] == 1


def test_a_second_run_passes_over_its_outputs_but_not_the_users_files(run):
    Path("edges").mkdir()
    assert [run("detect . --detector sobel")[1] for _ in range(2)] == ["edges: 3 written\n"] * 2
    shutil.copy("in/a.jpg", "edges/mine.jpg")
    assert run("detect . --detector sobel")[1] == "edges: 4 written\n"
    # Maps are inputs where there is nothing else.
    assert run("detect edges/in -o again --detector sobel")[1] == "again: 3 written\n"


def test_links_are_followed_once_and_what_is_left_out_is_named(run, tmp_path):
    Path("elsewhere").mkdir()
    shutil.copy("in/a.jpg", "elsewhere/c.jpg")
    links = {"linked": "../elsewhere", "again": "sub", "sub/up": "..", "top": "..", "lost": "none"}
    for name, target in links.items():
        Path("in", name).symlink_to(target)
    for name in ("one.CR2", "two.cr2", "scan.czi", "caption.txt"):
        Path("in", name).touch()
    code, _, err = run("detect in -o out --detector sobel")
    assert code == 0
    assert files(tmp_path / "out") == ["a.jpg.png", "a.png.png", "linked/c.png", "sub/b.png"]
    for name in ("again", "sub/up", "top", "lost", "one.CR2 and 1 more", "scan.czi"):
        assert f"left out in/{name}:" in err
    assert "caption" not in err


@pytest.mark.parametrize("output", ["maps", "maps-0.5", "maps.new/"])
def test_a_name_that_is_no_files_makes_a_folder(run, output):
    assert run(f"detect in/a.jpg -o {output} --detector sobel")[0] == 0
    assert Path(output, "a.png").is_file()


@pytest.mark.parametrize("name", ["in/a.png", "moving.gif"])
@pytest.mark.parametrize("error", [ValueError, TypeError, RuntimeError])
def test_a_fault_of_edgekits_own_keeps_its_traceback(run, monkeypatch, name, error):
    first, second = (Image.new("L", (8, 8), shade) for shade in (9, 99))
    first.save("moving.gif", save_all=True, append_images=[second])

    def faulty(picture):
        if picture.pixels.size > 3:
            raise error("a bug")

    monkeypatch.setattr(edgekit, "sobel", faulty)
    with pytest.raises(error, match="a bug"):
        run(f"detect {name} --detector sobel")


def test_a_file_too_large_for_memory_is_named_and_the_rest_are_done(run, monkeypatch):
    Image.new("L", (7, 7)).save("in/0.png")
    sobel = edgekit.sobel

    def greedy(picture):
        return torch.empty(2**50) if len(picture.pixels) == 7 else sobel(picture)

    monkeypatch.setattr(edgekit, "sobel", greedy)
    _, out, err = run("detect in -o out --detector sobel")
    assert (out, err) == ("out: 3 written, 1 failed\n", "edgekit: in/0.png: out of memory\n")


def test_inputs_of_one_name_get_an_output_each(run, tmp_path):
    shutil.copy("in/a.jpg", "in/sub/a.jpg")
    run("detect in/a.jpg in/sub/a.jpg in/a.jpg -o out")
    assert files(tmp_path / "out") == ["a.jpg.png", "sub/a.jpg.png"]


def test_formats_and_styles(run):
    edges = edgekit.pblite("in/a.png", recipe="classic", radii=(3, 5))
    for options in (
        "-o e.npy",
        "-o deep.png --format png16 --invert",
        "-o over.png --overlay --threshold 0.2",
    ):
        assert (
            run(f"detect in/a.png --detector pblite --recipe classic --radii 3,5 {options}")[0] == 0
        )
    np.testing.assert_array_equal(np.load("e.npy"), edges)
    np.testing.assert_allclose(cv2.imread("deep.png", -1) / 65535, 1 - edges, atol=1e-5)
    np.testing.assert_array_equal(
        (cv2.imread("over.png") != cv2.imread("in/a.png")).any(2), edges >= 0.2
    )


def test_a_full_disk_leaves_no_partial_file(run, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, limits[1]))
    try:
        code, out, _ = run("detect in -o out --detector sobel")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (code, out, files(tmp_path / "out")) == (1, "out: 3 failed\n", [])


def test_ctrl_c_leaves_only_whole_files(run, tmp_path, monkeypatch):
    calls = []
    sobel = edgekit.sobel

    def interrupted(image):
        calls.append(image)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return sobel(image)

    monkeypatch.setattr(edgekit, "sobel", interrupted)
    assert run("detect in -o out --detector sobel")[0] == 130
    assert set(files(tmp_path / "out")) <= {"a.jpg.png", "a.png.png"}
    assert cv2.imread("out/a.jpg.png") is not None


def test_ranks_share_the_inputs(run, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, written in enumerate((2, 1)):
        monkeypatch.setenv("RANK", str(rank))
        monkeypatch.setenv("LOCAL_RANK", str(rank))
        monkeypatch.setenv("TORCHELASTIC_RUN_ID", "test")
        assert run("detect in -o out")[1] == f"out: {written} written\n"
    assert len(files(tmp_path / "out")) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("detect absent.jpg", "absent.jpg"),
        ("detect in -o one.png", "need a folder"),
        ("detect in/a.png -o drawing.xyz", "ends in .png"),
        ("detect in/a.png -o drawing.jpg", "ends in .png"),
        ("detect in/a.png -o e.png --format npy", "ends in .npy"),
        ("detect in/a.png -o e.mp4", "cannot be written as a video"),
        ("detect in/a.png -o e.npy --overlay", "8-bit"),
        ("detect in --format jpeg", "jpeg"),
        ("detect in --value-range 9,1", "value_range"),
        ("detect in/a.png --bands 7", "bands from 0 to 2"),
        ("detect in --detector canny --thin", "no option --thin"),
        ("detect in --scales big", "--scales"),
        ("detect in --weights in/a.png", "not an NBED checkpoint"),
        ("demo in/a.png -o sheet.xyz", "sheet.xyz"),
        ("eval in absent", "absent"),
        ("eval in", "expected the truth"),
        ("train in", "not a dataset"),
        ("train in --preset quick", "preset"),
        ("train in --teacher-scales 1,9", "scales above 0"),
        ("export --weights absent.pth", "absent.pth"),
        ("export --size big", "640x480"),
        ("export --size 0x9", "a width and a height"),
        ("export --size 90000x90000", "exceeds limit"),
        ("export --detail 2", "detail from 0 to 1"),
    ],
)
def test_a_mistake_gets_one_line(run, line, message):
    code, _, err = run(line)
    assert (code, err.count("\n")) == (1, 1)
    assert message in err


def test_eval_scores_maps_as_it_scores_their_detector(run, tmp_path):
    run("detect in/sub -o truth --thin --threshold 0.2")
    run("detect in/sub -o maps --detector sobel --format npy")
    stored = json.loads(run("eval maps truth --nms --json -o first")[1])
    assert (
        json.loads(run("eval in/sub truth --detector sobel --json")[1])["curve"] == stored["curve"]
    )
    out = run("eval maps truth --per-image -o second --compare first")[1]
    assert "without NMS" in out
    assert "maps/b.npy" in out
    assert {"eval_bdry.txt", "pr_curve.png", "report.json"} <= set(files(tmp_path / "second"))


def test_demo_stages_and_info(run):
    assert run("demo")[0] == run("stages in/a.png --colors 8")[0] == 0
    assert all(cv2.imread(f"edgekit-{name}.png").std() > 30 for name in ("demo", "stages"))
    assert "instruction set" in run("info")[1]
