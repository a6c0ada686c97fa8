"""What an output may replace, and file systems that get in the way."""

import errno
import os
from pathlib import Path

import pytest

import ai
from ai.storage import files
from ai.storage.files import output_file, unused_name, write_text

TINY = {"algo": "ga", "pop": 8, "steps": 2000, "workers": 1, "eval": {"maps": 40, "test_maps": 4}}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return ai.train(logdir=tmp_path_factory.mktemp("runs"), tensorboard=False, **TINY).run


def test_an_output_replaces_only_its_own_kind(run, tmp_path):
    contents = {
        ".csv": b"map,score\r\n1,2\r\n",
        ".gif": b"GIF89a",
        ".html": b"<!DOCTYPE html>",
        ".json": b'{"pop": 64, "lr": 1}',
        ".npz": (run / "best.npz").read_bytes(),
        "checkpoint": max((run / "checkpoints").iterdir()).read_bytes(),
        "code": b"import ai\nprint(1, 2)\n",
    }
    path = tmp_path / "no-suffix"
    for held, content in contents.items():
        path.write_bytes(content)
        for written in (".csv", ".gif", ".html", ".json", ".npz", ".onnx", ".mp4"):
            if written == held:
                assert output_file(path, written) == path
            else:
                with pytest.raises(ai.InputError, match="another kind"):
                    output_file(path, written)
    path.write_bytes(contents[".json"])
    with pytest.raises(ai.InputError, match="another kind"):
        output_file(path, ".json", containing=b'"actions"')


@pytest.mark.parametrize("name", ["x.mp4", "x.NPZ", "x.py", "x.webm"])
def test_a_suffix_of_another_format_is_refused(tmp_path, name):
    with pytest.raises(ai.InputError, match=r"end the name in \.gif"):
        output_file(tmp_path / name, ".gif")


def test_an_output_is_never_an_input_under_any_name(run, tmp_path):
    ai.load(run).save(tmp_path / "m.npz")
    os.link(tmp_path / "m.npz", tmp_path / "linked.npz")
    with pytest.raises(ai.InputError, match="is an input"):
        output_file(tmp_path / "linked.npz", ".npz", inputs=[None, "champion", tmp_path / "m.npz"])


@pytest.mark.parametrize("name", ["best.npz", "init.npz", "best/000099.npz", "metrics.csv", "../latest"])
def test_an_output_is_never_a_file_of_a_run(run, name):
    with pytest.raises(ai.InputError, match="own files"):
        output_file(run / name, Path(name).suffix or ".csv")
    assert output_file(run / "tree.npz", ".npz")


def test_a_default_name_is_new(tmp_path):
    for expected in ("tree.npz", "tree-2.npz", "tree-3.npz"):
        path = unused_name(tmp_path / "tree.npz")
        assert path.name == expected
        path.touch()


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    result = ai.train(logdir="~/runs", tensorboard=False, **TINY)
    assert result.run.is_relative_to(tmp_path / "runs") and not (tmp_path / "~").exists()
    assert ai.load("ga/latest", "~/runs") and len(ai.runs("~/runs")) == 1
    assert output_file("~/x.csv", ".csv") == tmp_path / "x.csv"


@pytest.mark.parametrize("lets_others_write", [True, False])
def test_a_reader_on_windows_stops_nothing(tmp_path, monkeypatch, lets_others_write):
    held, replace = tmp_path / "trials.csv", Path.replace

    def refuse(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    held.write_text("old")
    monkeypatch.setattr(files, "_RETRY_SECONDS", (0,))
    monkeypatch.setattr(Path, "replace", lambda self, to: refuse() if to == held else replace(self, to))
    if not lets_others_write:
        monkeypatch.setattr(files.shutil, "copyfile", refuse)
    write_text(held, "new")
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert found == ({held.name: "new"} if lets_others_write else {held.name: "old", "trials.new.csv": "new"})


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_a_file_system_without_locks_trains_and_resumes(tmp_path, monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    first = ai.train(logdir=tmp_path, tensorboard=False, **TINY)
    assert ai.train(resume=first.run, steps=first.steps + 1, workers=1).steps > first.steps
    assert [run["state"] for run in ai.runs(tmp_path)] == ["finished"]
