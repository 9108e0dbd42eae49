"""Set up `.venv`, then start the plugin or its tests. The scripts beside this one only call it.

    launch.py run [ARGUMENT...]     particlesize; with no argument and no display, analyse a sample
    launch.py test [ARGUMENT...]    pytest; on Linux, on a virtual screen
    launch.py setup                 only set up, with the developer's tools

This file runs on any Python from 3.9, with the standard library alone. uv, which it keeps in `.tools`,
finds or downloads the version in `.python-version`.
"""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
VENV, TOOLS = ROOT / ".venv", ROOT / ".tools"
UV = "uv>=0.14"
QT_PACKAGES = (
    "fonts-dejavu-core libdbus-1-3 libegl1 libfontconfig1 libgl1 libgl1-mesa-dri libglx-mesa0 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 "
    "libxcb-xfixes0 libxcb-xinerama0 libxkbcommon-x11-0"
)
SCREEN_PACKAGES = "xauth xvfb"


def program(environment: Path, name: str) -> Path:
    return environment / (f"Scripts/{name}.exe" if sys.platform == "win32" else f"bin/{name}")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def output(*command: str | Path) -> str | None:
    """Return what a command prints, or None if it is missing or fails."""
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def install_debian_packages(names: str) -> None:
    """On Debian or Ubuntu, install those of the packages that are missing."""
    if not shutil.which("apt-get"):
        return
    listed = (output("dpkg-query", "-W", "-f=${db:Status-Status} ${Package}\n") or "").splitlines()
    if missing := [name for name in names.split() if f"installed {name}" not in listed]:
        say(f"Installing {', '.join(missing)}.")
        apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "--yes", *missing], check=True, stdout=subprocess.DEVNULL)


def fetch_uv() -> Path:
    """Return our own copy of uv: the user's may be too old to know the Python or torch that we need."""
    if not importlib.util.find_spec("ensurepip"):
        install_debian_packages("python3-venv")
    pip = [program(TOOLS, "python"), "-m", "pip", "--disable-pip-version-check"]
    if output(*pip, "--version") is None:
        subprocess.run([sys.executable, "-m", "venv", "--clear", TOOLS], check=True)
    subprocess.run([*pip, "install", "--quiet", UV], check=True)
    return program(TOOLS, "uv")


def torch_build() -> str:
    """Return the build of torch that suits this computer, as uv's `--torch-backend` names it, or `pypi`."""
    if chosen := os.environ.get("PARTICLESIZE_TORCH"):
        return chosen
    if sys.platform == "darwin":  # There is one build, and it has MPS.
        return "pypi"
    cards = output("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader") or ""
    capability = max((float(card) for card in cards.split() if card[0].isdigit()), default=0)
    if capability >= 7.5:
        return "auto"  # The newest CUDA that the driver runs.
    # CUDA 13 has no kernels for older cards, such as the GTX 1080; 12.6 has them from capability 5.
    return "cu126" if capability >= 5 else "cpu"


def set_up(extras: str) -> None:
    """Make `.venv` with the plugin and these extras in it. Does nothing when it is up to date."""
    pinned = (ROOT / ".python-version").read_text("utf-8").strip()
    python, made_in = program(VENV, "python"), VENV / "made-in"
    version = output(python, "-c", "import sys; print(*sys.version_info[:2], sep='.')")
    moved = made_in.is_file() and made_in.read_bytes() != os.fsencode(ROOT)  # Its programs hold full paths.
    usable = version == pinned and not moved
    project, installed = (ROOT / "pyproject.toml").read_bytes(), VENV / f"installed-{extras}"
    if usable and installed.is_file() and installed.read_bytes() == project:
        return

    say("Installing into .venv; the first time takes a few minutes.")
    uv = [fetch_uv(), "--system-certs"]  # An institute's proxy may have a certificate of its own.
    if not usable:
        subprocess.run([*uv, "venv", "--quiet", "--clear", "--python", pinned, VENV], check=True)
    made_in.write_bytes(os.fsencode(ROOT))
    install = [*uv, "pip", "install", "--python", python]
    if (build := torch_build()) != "pypi":
        if output(*install, "--torch-backend", build, "--dry-run", "torch", "torchvision") is None:
            say(f"PyTorch's own site did not offer its '{build}' build, so torch comes from PyPI.")
        else:
            install += ["--torch-backend", build]
    quiet = [] if sys.stderr.isatty() else ["--quiet"]
    # Compiled now, or else by the first start, or by every start where Python may not write bytecode.
    subprocess.run(
        [*install, *quiet, "--compile-bytecode", "--editable", f".[{extras}]"], check=True, cwd=ROOT
    )
    installed.write_bytes(project)


def become(*command: str | Path) -> NoReturn:
    if sys.platform != "win32":  # There, exec would hand back the prompt at once, and lose the exit status.
        os.execvp(command[0], command)
    sys.exit(subprocess.run(command).returncode)


def main(job: str, *arguments: str) -> None:
    linux = sys.platform == "linux"
    try:
        install_debian_packages(QT_PACKAGES if job == "run" else f"{QT_PACKAGES} {SCREEN_PACKAGES}")
        set_up("qt" if job == "run" else "dev")
    except subprocess.CalledProcessError:
        sys.exit(
            "The set-up failed, for the reason above. It needs a network, and Linux, Windows on Intel "
            "or AMD, or macOS 14 or newer on Apple silicon. See docs/install.md."
        )
    if job == "run":
        if not arguments and linux and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            arguments = ("analyze", str(ROOT / "sample_data/spheres.tif"), "--out", str(ROOT / "results"))
        become(program(VENV, "particlesize"), *arguments)
    if job == "test":
        os.chdir(ROOT)
        screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1366x768x24"] if linux else []
        become(*screen, program(VENV, "pytest"), *arguments)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
