"""Build the wheel, and run the main job from it alone: outside the checkout, and with no network.

    python scripts/check_wheel.py

The dependencies are those of the running Python, which must have them all.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

ROOT = Path(__file__).resolve().parents[1]
JOB = """
import os, sys

def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("The network was tried:", arguments, flush=True)
        os._exit(3)

sys.addaudithook(forbid)
import napari_particlesize, npe2
assert napari_particlesize.__file__.startswith(os.environ["PYTHONPATH"]), napari_particlesize.__file__
assert npe2.PluginManifest.from_distribution("napari-particlesize").contributions.widgets
from napari_particlesize.cli.main import main
main(["analyze", "discs.png", "--out", "results"])
"""


def draw(path: Path) -> None:
    """Write 12 discs of 40 px, and a bar that makes them 80 nm."""
    picture = Image.new("L", (512, 512), 190)
    pen = ImageDraw.Draw(picture)
    for index in range(12):
        pen.circle((80 + 115 * (index % 4), 80 + 120 * (index // 4)), 19.6, fill=80)
    pen.rectangle((30, 480, 129, 485), fill=255)
    pen.text((36, 448), "200 nm", fill=255, font=ImageFont.load_default(26))
    picture.save(path)


def contents(folder: Path) -> set[Path]:
    files = (file for file in (folder / "napari_particlesize").rglob("*") if file.is_file())
    return {file.relative_to(folder) for file in files if file.suffix != ".pyc"}


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        work, uv = Path(temporary).resolve(), [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "build", "--wheel", "--out-dir", work, ROOT], check=True)
        (wheel,) = work.glob("*.whl")
        subprocess.run([*uv, "pip", "install", "--no-deps", "--target", work / "site", wheel], check=True)
        if differing := contents(ROOT / "src") ^ contents(work / "site"):
            sys.exit(f"The wheel and the source differ in {sorted(map(str, differing))}.")
        draw(work / "discs.png")
        bare = os.environ | {"PYTHONPATH": str(work / "site"), "HF_HOME": str(work / "no-weights")}
        subprocess.run([sys.executable, "-c", JOB], cwd=work, env=bare, check=True)
        found = json.loads((work / "results/summary.json").read_bytes())["images"]["discs.png"]
        if (found["size"], found["count"]) != ("ecd_nm", 12) or abs(found["statistics"]["mean"] - 80) > 2:
            sys.exit(f"The wheel did not find 12 discs of 80 nm: {found}")
        print(f"{wheel.name} ({wheel.stat().st_size / 1e6:.0f} MB) works with no network.")


if __name__ == "__main__":
    main()
