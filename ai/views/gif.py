"""GIFs that are written frame by frame, so that memory does not grow with their length."""

from collections.abc import Iterable
from typing import IO

import numpy as np

from crossy.errors import require
from crossy.render import pygame

Image, GifImagePlugin = (require(f"PIL.{name}", "view") for name in ("Image", "GifImagePlugin"))

_CLEAR = 255  # the index of a pixel that is left as it was
_KEEP_FRAME = 1  # GIF's disposal method: the next frame is drawn over this one
_PALETTE_OFFSET = 13  # bytes into the file
_SAME_COLOUR = 20  # a colour within this distance of one in the palette takes no place of its own
_CODES = np.arange(1 << 16)  # colours in 16 bits: five of red, six of green, five of blue
_COLOURS = np.array([(_CODES >> 11) * 255 // 31, (_CODES >> 5 & 63) * 255 // 63, (_CODES & 31) * 255 // 31])


class _Palette:
    """One for the whole film. It gains the colours of flat areas as they appear; edges get the nearest."""

    def __init__(self) -> None:
        self.colours = np.zeros((256, 3), np.uint8)
        self._count = 0
        self._nearest = np.zeros(len(_CODES), np.uint8)
        self._error = np.full(len(_CODES), np.iinfo(_CODES.dtype).max)  # squared distance to the nearest

    def indices(self, frame: pygame.Surface) -> np.ndarray:
        """A frame as (height, width) indices."""
        coarse = pygame.Surface(frame.size, depth=16)
        coarse.blit(frame)
        codes = pygame.surfarray.array2d(coarse).T.astype(np.uint16)
        corner = codes[:-1:2, :-1:2]
        flat = corner[(corner == codes[1::2, :-1:2]) & (corner == codes[:-1:2, 1::2])]
        new, areas = np.unique(flat[self._error.take(flat) > _SAME_COLOUR**2], return_counts=True)
        for code in new[np.argsort(-areas, kind="stable")]:
            self._add(code)
        return self._nearest.take(codes)

    def _add(self, code: int) -> None:
        # The fuller the palette, the more a colour must differ, so that late arrivals find room.
        if self._count == _CLEAR or self._error[code] <= max(_SAME_COLOUR, (self._count - 128) / 3) ** 2:
            return
        error = ((_COLOURS - _COLOURS[:, [code]]) ** 2).sum(axis=0)
        self._nearest[error < self._error] = self._count
        np.minimum(self._error, error, out=self._error)
        self.colours[self._count] = _COLOURS[:, code]
        self._count += 1


def write_gif(file: IO[bytes], frames: Iterable[pygame.Surface], fps: int) -> None:
    """Write frames of one size as a looping GIF."""
    palette, shown = _Palette(), None
    for count, frame in enumerate(frames, 1):
        indices = palette.indices(frame)
        if shown is None:
            blank = Image.new("P", frame.size)
            blank.putpalette(bytes(3 * 256))
            file.writelines(GifImagePlugin.getheader(blank, info={"loop": 0, "optimize": False})[0])
        hundredths = 100 * count // fps - 100 * (count - 1) // fps
        picture = Image.fromarray(indices if shown is None else _changes(indices, shown))
        timing = {"duration": 10 * hundredths, "disposal": _KEEP_FRAME}
        file.writelines(GifImagePlugin.getdata(picture, transparency=_CLEAR, **timing))
        shown = indices
    file.write(b";")
    file.seek(_PALETTE_OFFSET)
    file.write(palette.colours.tobytes())


def _changes(indices: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Clear each run of one colour that is shown already. Clearing part of a run would pack worse."""
    flat = indices.ravel()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    changed = np.logical_or.reduceat(flat != shown.ravel(), starts)
    runs = np.where(changed, flat[starts], np.uint8(_CLEAR))
    return runs.repeat(np.diff(starts, append=len(flat))).reshape(indices.shape)
