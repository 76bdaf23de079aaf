import json
import resource
import shutil
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

import edgekit
from edgekit import cli


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, photo):
    """Runs a command in a folder with `in/a.jpg`, `in/a.png` and `in/sub/b.JPG`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/sub").mkdir(parents=True)
    for name in ("a.jpg", "a.png", "sub/b.JPG"):
        Image.fromarray(photo[:80, :96]).save(tmp_path / "in" / name)

    def command(line):
        monkeypatch.setattr(sys, "argv", ["edgekit", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return command


def files(folder):
    return sorted(
        p.relative_to(folder).as_posix()
        for p in folder.rglob("*")
        if p.is_file() and p.name != ".edgekit"
    )


def write_video(path, photo, frames=9):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 12.5, (96, 80))
    for shift in range(frames):
        writer.write(np.ascontiguousarray(photo[:80, shift : shift + 96, ::-1]))
    writer.release()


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


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_video_keeps_its_rate_and_count(run, photo, suffix):
    write_video("clip.avi", photo)
    assert run(f"detect clip.avi -o edges.{suffix}")[0] == 0
    video = cv2.VideoCapture(f"edges.{suffix}")
    assert (video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)) == (12.5, 9)
    first = edgekit.nbed(cv2.VideoCapture("clip.avi").read()[1], channels="bgr")
    assert np.abs(video.read()[1][..., 0] / 255 - first).mean() < 0.02


def test_a_damaged_video_is_named_and_leaves_nothing(run, photo, tmp_path):
    write_video("clip.avi", photo, 40)
    (tmp_path / "cut.avi").write_bytes((tmp_path / "clip.avi").read_bytes()[:30000])
    (tmp_path / "text.mp4").write_text("no video")
    code, _, err = run("detect cut.avi text.mp4 -o out --detector sobel")
    assert (code, files(tmp_path / "out")) == (1, [])
    assert "cut.avi: the video is cut short" in err
    assert "text.mp4: not a video" in err


def test_a_full_disk_leaves_no_partial_file(run, photo, tmp_path):
    write_video("in/clip.avi", photo)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, limits[1]))
    try:
        code, out, _ = run("detect in -o out --detector sobel")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (code, out, files(tmp_path / "out")) == (1, "out: 4 failed\n", [])


def test_ctrl_c_leaves_only_whole_files(run, tmp_path, monkeypatch):
    calls, sobel = [], edgekit.sobel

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
        ("detect in --detector canny --thin", "no option --thin"),
        ("detect in --scales big", "--scales"),
        ("detect in --weights in/a.png", "not an NBED checkpoint"),
        ("eval in absent", "absent"),
        ("eval in", "expected the truth"),
        ("train in", "no 'train' split"),
        ("train in --preset quick", "preset"),
        ("train in --teacher-scales 1,9", "scales above 0"),
        ("export --weights absent.pth", "absent.pth"),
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
    assert len(files(tmp_path / "second")) == 5


def test_demo_stages_and_info(run):
    assert run("demo")[0] == run("stages in/a.png --colors 8")[0] == 0
    assert all(cv2.imread(f"edgekit-{name}.png").std() > 30 for name in ("demo", "stages"))
    assert "instruction set" in run("info")[1]
