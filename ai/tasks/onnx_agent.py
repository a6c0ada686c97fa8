"""An ONNX file as an agent: whole flat observations in, actions out."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ai.storage.archive import damaged
from ai.tasks.interface import Interface
from ai.tasks.model import MAX_MODEL_BYTES, read_interface
from crossy.errors import InputError, require


class OnnxAgent:
    def __init__(self, path: Path) -> None:
        if not path.is_file() or path.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(
                f"{path} is not a file of at most {MAX_MODEL_BYTES >> 20} MB; is it the right one?"
            )
        self.path, self.content = path, path.read_bytes()

    def interface(self) -> Interface | None:
        """That of the model which `crossy export` made it from; None for a file from elsewhere."""
        stored = self._session.get_modelmeta().custom_metadata_map.get("interface")
        try:
            return None if stored is None else read_interface(json.loads(stored))
        except (ValueError, TypeError, AttributeError) as error:
            raise damaged(self.path, "ONNX export", error) from None

    def act(self, observations: np.ndarray) -> np.ndarray:
        entry = self._session.get_inputs()[0]
        if len(entry.shape) == 2:
            observations = observations.reshape(len(observations), -1)
        return self._session.run(None, {entry.name: np.asarray(observations, np.float32)})[0]

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "content": self.content}

    @cached_property
    def _session(self) -> Any:
        runtime = require("onnxruntime", "export")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = (
            1,
            4,
        )  # sums in one order; errors are raised
        try:
            return runtime.InferenceSession(self.content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # the runtime has a class for each kind of damage, and no common base
            raise damaged(self.path, "ONNX export", error) from None
