"""Asking for files and folders."""

from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QWidget

FIGURE_FILES = "Figures (*.svg *.pdf *.png)"
MODEL_FILES = "Models (*.safetensors)"
TABLE_FILES = "Tables (*.csv *.tsv *.txt *.xls *.xlsx)"


def ask_folder(parent: QWidget, title: str, start: Path | None = None) -> Path | None:
    chosen = QFileDialog.getExistingDirectory(parent, title, str(start or ""))
    return Path(chosen) if chosen else None


def ask_file(parent: QWidget, title: str, kinds: str = "") -> Path | None:
    chosen, _ = QFileDialog.getOpenFileName(parent, title, "", kinds)
    return Path(chosen) if chosen else None


def ask_new_file(parent: QWidget, title: str, name: str, kinds: str) -> Path | None:
    """Ask where to write; `name` is the suggestion, and its suffix the default."""
    dialog = QFileDialog(parent, title, name, kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix[1:])
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None
