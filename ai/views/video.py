"""MP4 videos in H.264, which every browser and phone plays. They are written frame by frame."""

from collections.abc import Iterable
from itertools import chain
from typing import IO

import numpy as np

from crossy.errors import require
from crossy.render import pygame

_QUALITY = 28  # x264's constant rate factor; lower is better and larger
_MOST_BITS = 0.06  # a pixel, on average: 20 seconds at the default size then stay under 1 MB


def write_video(file: IO[bytes], frames: Iterable[pygame.Surface], fps: int) -> None:
    """Write frames of one size. H.264 needs even sides, so an odd one loses a pixel."""
    av, frames = require("av", "view"), iter(frames)
    first = next(frames)
    width, height = (side - side % 2 for side in first.size)
    bits_a_second = max(round(_MOST_BITS * width * height * fps), 100_000)
    options = {"preset": "veryfast", "crf": _QUALITY, "maxrate": bits_a_second, "bufsize": bits_a_second}
    canvas = pygame.Surface((width, height), depth=32, masks=(0xFF0000, 0xFF00, 0xFF, 0))
    converter = av.video.reformatter.VideoReformatter()  # kept, since making one costs more than a frame
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("h264", fps, {name: str(value) for name, value in options.items()})
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
        for frame in chain([first], frames):
            canvas.blit(frame)
            picture = np.frombuffer(canvas.get_buffer().raw, np.uint8).reshape(height, width, 4)
            converted = converter.reformat(av.VideoFrame.from_ndarray(picture, "bgra"), format="yuv420p")
            container.mux(stream.encode(converted))
        container.mux(stream.encode())  # the frames that the encoder has held back
