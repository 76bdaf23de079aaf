import threading
from itertools import count

import numpy as np
from clips import frames, write_clip

from edgekit.batch.jobs import Job
from edgekit.batch.render import Style
from edgekit.batch.run import Batch
from edgekit.io import video


def test_decoding_detecting_and_encoding_overlap(tmp_path, monkeypatch):
    """Each step waits for the others at a different frame, so they must all run at once."""
    write_clip(tmp_path / "clip.mp4", frames(8))
    meeting = threading.Barrier(3, timeout=20)

    def meeting_at(frame, step):
        numbers = count()

        def waiting(*arguments):
            if next(numbers) == frame:
                meeting.wait()
            return step(*arguments)

        return waiting

    def detector(picture):
        return picture.pixels[..., 0] / np.float32(255)

    monkeypatch.setattr(video, "_page", meeting_at(4, video._page))
    monkeypatch.setattr(Style, "render", meeting_at(1, Style.render))
    batch = Batch(meeting_at(2, detector), Style())
    assert list(batch.run([Job(tmp_path / "clip.mp4", tmp_path / "edges.mp4")])) == []
    assert not meeting.broken
