"""Pictures of the game, drawn by pygame from the game's own state. Needs the `view` extra.

Import this package before `pygame`, or take `pygame` from it, and pygame prints no greeting.
"""

from crossy.render.library import import_pygame

import_pygame()

import pygame  # noqa: E402

from crossy.render.pose import ENDING_TICKS, Pose, pose_at, step_poses  # noqa: E402
from crossy.render.renderer import SIZE, Renderer, pixels  # noqa: E402
from crossy.render.text import draw_text  # noqa: E402
from crossy.render.window import Window, check_display  # noqa: E402

__all__ = [
    "ENDING_TICKS",
    "SIZE",
    "Pose",
    "Renderer",
    "Window",
    "check_display",
    "draw_text",
    "pixels",
    "pose_at",
    "pygame",
    "step_poses",
]
