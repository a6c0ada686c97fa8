import io
import zipfile
from collections import Counter, defaultdict, deque
from pathlib import Path

import numpy as np
import pytest

import ai
from ai.storage import archive
from ai.storage.archive import read_archive, write_archive
from ai.storage.state import capture, restore
from crossy import FEATURES


@pytest.fixture
def model():
    ai.load("reflex").save("model.npz")
    return Path("model.npz")


class Toucher:
    def __reduce__(self):
        return open, ("ran", "w")


def test_a_pickle_is_not_opened(cli):
    np.savez("model.npz", header=np.array([Toucher()]))
    cli("evaluate", "model.npz").assert_refused("pickle")
    assert not Path("ran").exists()


def test_damage_anywhere_is_refused_or_harmless(model):
    whole, seen = model.read_bytes(), np.random.default_rng(0).random((9, len(FEATURES)))
    expected, refused = ai.load(model).values(seen), 0
    for place in range(0, len(whole), 7):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x4C]) + whole[place + 1 :]):
            model.write_bytes(damaged)
            try:
                assert (ai.load(model).values(seen) == expected).all()
            except ai.InputError as error:
                assert "\n" not in str(error)
                refused += 1
    assert refused > len(whole) / 7


@pytest.mark.parametrize("descr", ["<f4", "|V0"])
def test_an_array_that_claims_a_huge_size(cli, model, descr):
    claim = io.BytesIO()
    np.lib.format.write_array_header_1_0(claim, {"descr": descr, "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(model, "a") as file:
        file.writestr("more.npy", claim.getvalue())
    cli("evaluate", model).assert_refused("claims")


def test_a_file_that_unpacks_beyond_the_limit(cli, model, monkeypatch):
    monkeypatch.setattr("ai.tasks.model.MAX_MODEL_BYTES", 1 << 20)
    np.savez_compressed(model, header=np.zeros(2 << 20, np.uint8))
    cli("evaluate", model).assert_refused("limit")


def test_a_newer_format(cli, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(archive, "FORMAT", archive.FORMAT + 1)
        ai.load("reflex").save("model.npz")
    cli("evaluate", "model.npz").assert_refused("upgrade")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data["policy"].update(hidden=[1000]), "inconsistent"),
        (lambda data: data["policy"]["parameters"].fill(np.nan), "inconsistent"),
        (lambda data: data["policy"].update(kind="os:system"), "damaged"),
        (lambda data: data["inputs"].pop(), "does not fit"),
        (lambda data: data["inputs"].append("sixth_sense"), "sixth_sense"),
        (lambda data: data.update(rules=None), "rules"),
        (lambda data: data.update(env="marker:Env-v0"), "names code"),
    ],
)
def test_an_edited_model(cli, model, change, cause):
    data = read_archive(model, "model", 1 << 20)
    change(data)
    write_archive(model, "model", data)
    cli("evaluate", model).assert_refused(cause)


def test_observations_of_another_environment(model):
    with pytest.raises(ai.InputError, match="Crossy-v0"):
        ai.load(model).act(np.zeros((2, 4)))


class Keeper:
    def __init__(self):
        self.rng, self.later = np.random.default_rng(1), None
        self.counts, self.lists, self.recent = Counter(), defaultdict(list), deque(maxlen=2)

    def use(self):
        self.later = self.later or self.rng.spawn(1)[0]
        draw = np.float32(self.rng.spawn(1)[0].random() + self.later.spawn(1)[0].random())
        self.counts[1, len(self.counts)] += 1
        self.lists[draw].append(np.nan)
        self.recent.append(draw)
        return repr((self.counts, self.lists, self.recent))


def test_state_of_every_kind_goes_on_as_it_would_have():
    original, copy = Keeper(), Keeper()
    original.use()
    write_archive(Path("state.npz"), "checkpoint", {"state": capture(original)})
    restore(copy, read_archive(Path("state.npz"), "checkpoint", 1 << 20)["state"])
    assert [copy.use(), copy.use()] == [original.use(), original.use()]
