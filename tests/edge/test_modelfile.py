import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import onnx
import pytest
from click.testing import CliRunner

from edgeloc import Locator, ModelError
from edgeloc.cli import main
from edgeloc.model import file as modelfile
from edgeloc.model.file import Model, find_model, write_model


def repack(path, target, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop("manifest.json"))
    change(manifest, members)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in {"manifest.json": json.dumps(manifest), **members}.items():
            archive.writestr(name, content)
    return target


@pytest.fixture
def scan(site):
    return next(site.sample(1).scans())


def test_the_file_is_a_manifest_and_ordinary_graphs(model_path):
    with zipfile.ZipFile(model_path) as archive:
        first, *graphs = archive.namelist()
        assert first == "manifest.json"
        assert graphs
        for name in graphs:
            assert name.endswith(".onnx")
            onnx.checker.check_model(onnx.load_from_string(archive.read(name)), full_check=True)


def test_a_saved_model_answers_as_it_did_in_memory(model, locator, site):
    fresh = Locator(model)
    assert all(fresh.locate(scan) == locator.locate(scan) for scan in site.sample(30).scans())


@pytest.mark.parametrize("share", [0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(model_path, tmp_path, share):
    content = model_path.read_bytes()
    (tmp_path / "cut").write_bytes(content[: int(share * len(content))])
    with pytest.raises(ModelError, match=r"cut: the model is damaged or cut short"):
        Locator.load(tmp_path / "cut")


def test_a_file_that_lacks_only_its_last_bytes_is_refused(model_path, tmp_path):
    for lost in range(1, 12):
        (tmp_path / "cut").write_bytes(model_path.read_bytes()[:-lost])
        with pytest.raises(ModelError, match="damaged or cut short"):
            Locator.load(tmp_path / "cut")


def test_a_line_end_that_a_transfer_added_does_no_harm(model_path, tmp_path, locator, scan):
    (tmp_path / "longer").write_bytes(model_path.read_bytes() + b"\n")
    assert Locator.load(tmp_path / "longer").locate(scan) == locator.locate(scan)


def test_a_flipped_bit_is_refused_or_harmless(model_path, tmp_path, locator, scan):
    content = model_path.read_bytes()
    headers = [*range(50), *range(len(content) - 150, len(content))]
    refused = 0
    for offset in [*headers, *range(50, len(content), len(content) // 100)]:
        flipped = bytearray(content)
        flipped[offset] ^= 1 << offset % 8
        (tmp_path / "flipped").write_bytes(flipped)
        try:
            assert Locator.load(tmp_path / "flipped").locate(scan) == locator.locate(scan)
            assert offset in headers or unzipped(flipped) == unzipped(content)
        except ModelError:
            refused += 1
    assert refused > 100


def test_only_a_file_without_its_checksum_is_unpacked_whole(model_path, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile.ZipFile, "testzip", lambda _: "region0.onnx")
    Locator.load(model_path)
    with pytest.raises(ModelError, match="fails its checksum"):
        Locator.load(repack(model_path, tmp_path / "repacked", lambda *_: None))


def unzipped(content):
    """Two deflate streams that differ in a bit can unpack to the same bytes."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    "content", [b"", b"\x80\x04pickle", b"x,y\n1,2\n", zipped("a.txt", "a"), zipped("manifest.json", "[1]")]
)
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ModelError, match="not an edgeloc model"):
        Locator.load(tmp_path / "other")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, _: manifest.update(format_version=4), "format 4, which is newer.*upgrade"),
        (lambda manifest, _: manifest.update(method="os"), "the method 'os'; upgrade"),
        (lambda manifest, _: manifest.pop("places"), "damaged"),
        (lambda manifest, _: manifest["frame"].update(origin=[float("nan"), 0]), "damaged"),
        (lambda manifest, _: manifest["settings"].update(regions=[[10**6]]), "damaged"),
        (lambda _, members: members.clear(), "lacks its graph"),
        (lambda _, members: members.update({"region0.onnx": b"junk"}), "does not load"),
    ],
)
def test_a_newer_or_altered_model_is_refused(model_path, tmp_path, scan, change, message):
    with pytest.raises(ModelError, match=message):
        Locator.load(repack(model_path, tmp_path / "altered", change)).locate(scan)


@pytest.mark.parametrize(("name", "count"), [("region0", 1), ("region0", 2), ("region0-batch", 4)])
def test_a_graph_cannot_read_another_file(model, tmp_path, monkeypatch, scan, name, count):
    monkeypatch.chdir(tmp_path)
    graph = onnx.load_from_string(model.graphs["region0"])
    onnx.save(graph, "outside.onnx", save_as_external_data=True, location="weights.bin")
    locator = Locator(Model(model.manifest, {**model.graphs, name: (tmp_path / "outside.onnx").read_bytes()}))
    with pytest.raises(ModelError, match="refers to another file"):
        locator.analyse_each([scan] * count)


def test_the_size_limit_is_on_the_unpacked_model(model_path, tmp_path, monkeypatch):
    bomb = repack(model_path, tmp_path / "bomb", lambda _, members: members.update(pad=bytes(3 * 2**20)))
    monkeypatch.setattr(modelfile, "MAX_MODEL_BYTES", 2 * 2**20)
    assert bomb.stat().st_size < 2**20
    with pytest.raises(ModelError, match="the limit is 2 MiB"):
        Locator.load(bomb)


def test_a_failed_write_leaves_the_old_file(model, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "site.edgeloc").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        write_model(model, tmp_path / "site.edgeloc")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("site.edgeloc", b"old")]


def test_the_model_is_the_option_then_the_variable_then_the_folders(tmp_path, monkeypatch):
    here, system = tmp_path / "here", tmp_path / "system"
    monkeypatch.setattr(modelfile, "DEFAULT_PATHS", (here, system))
    with pytest.raises(ModelError, match="--model or EDGELOC_MODEL"):
        find_model()
    system.touch()
    assert find_model() == system
    here.touch()
    assert find_model() == here
    monkeypatch.setenv("EDGELOC_MODEL", "variable")
    assert (find_model().name, find_model("option").name) == ("variable", "option")


def test_far_coordinates_keep_their_precision(model, locator, scan, tmp_path):
    origin = np.add(model.manifest.frame.origin, (-7541.0, 4864900.0)).tolist()
    frame = replace(model.manifest.frame, origin=tuple(origin))
    write_model(Model(replace(model.manifest, frame=frame), model.graphs), tmp_path / "far")
    assert Locator.load(tmp_path / "far").locate(scan).y - 4864900 == pytest.approx(
        locator.locate(scan).y, abs=1e-6
    )


def test_inspect_prints_the_card(model_path, survey):
    card = json.loads(CliRunner().invoke(main, ["inspect", "--model", str(model_path)]).stdout)
    assert (card["method"], card["format_version"], card["floors"], card["rooms"]) == ("blend", 3, 2, 16)
    assert (card["scans"], card["expected"]["held_out"]) == (len(survey), "places")
