import base64
import io
import json
import re

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from edgeloc.plans import Plan, write_plans
from edgeloc_train.commands.evaluate import command

TURNED_AND_MIRRORED = (0, 1, 0, 1, 0, 0)


@pytest.fixture
def report_on(tmp_path, site, model_path):
    """Evaluates with one plan of 40 by 20 metres, which is red in the corner where x and y are 0."""
    folder = tmp_path / "hub" / "plans"
    folder.mkdir(parents=True)
    picture = Image.new("RGB", (20, 40), "white")
    picture.paste("red", (0, 0, 5, 10))
    picture.save(folder / "a.png")
    scans = site.scans(0, 5, 5, 4, np.random.default_rng(0))
    lines = [json.dumps(scan.to_json() | {"floor": 0, "x": 5, "y": 5}) for scan in scans]
    (tmp_path / "test.jsonl").write_text("\n".join(lines))

    def run(floor=0, transform=TURNED_AND_MIRRORED, image="a.png"):
        write_plans(folder, [Plan("a", None, floor, image, 20, 40, transform)])
        words = [tmp_path / "test.jsonl", "--model", model_path, "--report", tmp_path / "report.html"]
        return CliRunner().invoke(command, [*map(str, words), "--plans", str(folder.parent)])

    return run


def embedded(text, kind):
    return [base64.b64decode(data) for data in re.findall(rf'data:image/{kind};base64,([^"]+)', text)]


def test_a_plan_is_drawn_where_its_transform_puts_it(report_on, tmp_path):
    assert report_on().exit_code == 0
    svg = embedded((tmp_path / "report.html").read_text(encoding="utf-8"), r"svg\+xml")[-1].decode()
    (png,) = embedded(svg, "png")
    # matplotlib stores the bottom row first.
    pixels = np.array(Image.open(io.BytesIO(png))).astype(int)
    rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 1] > 100)
    height, width, _ = pixels.shape
    assert width / height == pytest.approx(2, rel=0.05)
    assert (columns.mean() / width, rows.mean() / height) == pytest.approx((1 / 8, 1 / 8), abs=0.03)


def test_plans_that_cannot_be_drawn_are_reported(report_on):
    assert "none is drawn" in report_on(floor=7).output
    assert "no placed plan" in str(report_on(transform=None).exception)
    assert "upload it to the hub again" in str(report_on(image="gone.png").exception)
