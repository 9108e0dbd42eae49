import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from scipy import ndimage

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The public test data beside the checkout: optional for a developer, required in CI.

    It is not in the repository, so GitHub's runners do not have it.
    """
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        required = os.environ.get("CI") and not os.environ.get("GITHUB_ACTIONS")
        (pytest.fail if required else pytest.skip)(f"{folder} is missing")
    return folder


@pytest.fixture(autouse=True)
def _private_folders(tmp_path, monkeypatch):
    """Keep tests out of the user's own unsaved corrections."""
    monkeypatch.setenv("PARTICLESIZE_UNSAVED", str(tmp_path / "unsaved"))


@pytest.fixture
def python():
    """Return a function that runs code with arguments in a new process, and returns how it ended."""

    def run(code, *arguments, **options):
        command = [sys.executable, "-X", "utf8", "-c", textwrap.dedent(code), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)

    return run


@pytest.fixture(scope="session")
def discs():
    """Return a function that draws dark discs, given as (x, y, radius), with a little blur and noise."""

    def draw(circles, shape=(256, 256), seed=0):
        cover = np.zeros(shape, np.float32)
        for x, y, radius in circles:
            rows, columns = (slice(max(0, int(at - radius - 2)), int(at + radius + 3)) for at in (y, x))
            yy, xx = np.ogrid[rows, columns]
            part = cover[rows, columns]
            inside = (radius + 0.5 - np.hypot(xx - x, yy - y)).clip(0, 1)
            np.maximum(part, inside[: part.shape[0], : part.shape[1]], out=part)
        noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
        return (190 - 110 * ndimage.gaussian_filter(cover, 0.8) + 4 * noise).clip(0, 255).astype(np.uint8)

    return draw
