"""Controls and tooltips derived from a settings model."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, get_args

from magicgui import widgets
from pydantic.fields import FieldInfo
from qtpy.QtWidgets import QFormLayout, QWidget

from napari_particlesize.core.errors import ParticleSizeError
from napari_particlesize.core.recipe import validated
from napari_particlesize.core.settings.base import Settings, choices_of
from napari_particlesize.widgets.parts.layout import FAULT_STYLE, text_label


class SettingsForm(QWidget):
    """Edits some fields of `settings`. A wrong entry is named and taken back, so what shows is what holds."""

    def __init__(
        self, settings: Settings, changed: Callable[[Any], Any], names: Sequence[str] | None = None
    ) -> None:
        super().__init__()
        self.settings, self._changed = settings, changed
        self.controls: dict[str, Any] = {}
        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setVerticalSpacing(3)
        fields = type(settings).model_fields
        for name in names or fields:
            control = self.controls[name] = _control(fields[name])
            control.tooltip = tip = _tip(fields[name])
            finished = getattr(control, "line_edit", control).native
            finished.setToolTip(tip)
            if example := re.search(r"such as .*?(?=\.?$|\. )", fields[name].description or ""):
                finished.setProperty("placeholderText", example[0])
            signal = getattr(finished, "editingFinished", None) or control.changed
            signal.connect(lambda *_, name=name: self._edited(name))
            if isinstance(control, widgets.FileEdit):
                control.choose_btn.text, control.choose_btn.tooltip = "…", "Choose the file."
                control.choose_btn.changed.connect(lambda *_, name=name: self._edited(name), priority=-1)
            layout.addRow(fields[name].title or name.replace("_", " ").capitalize(), control.native)
            layout.labelForField(control.native).setToolTip(tip)
        self.fault = text_label()
        self.fault.setStyleSheet(FAULT_STYLE)
        layout.addRow(self.fault)
        self.show_settings(settings)

    def show_settings(self, settings: Settings) -> None:
        self.settings = settings
        self.fault.hide()
        for name, control in self.controls.items():
            value = getattr(settings, name)
            control = getattr(control, "line_edit", control)
            with control.changed.blocked():
                typed = isinstance(control, widgets.LineEdit)
                control.value = ("" if value is None else str(value)) if typed else value

    def _edited(self, name: str) -> None:
        model = type(self.settings)
        control, field = self.controls[name], model.model_fields[name]
        value = getattr(control, "line_edit", control).value
        if isinstance(value, str):
            value = value.strip() or field.default
        try:
            settings = validated(model, dict(self.settings) | {name: value})
        except ParticleSizeError as error:
            self.show_settings(self.settings)
            self.fault.setText(str(error))
            self.fault.show()
            return
        if settings != self.settings:
            self.show_settings(settings)
            self._changed(settings)


def _control(field: FieldInfo) -> Any:
    kinds = (field.annotation, *get_args(field.annotation))
    if choices := choices_of(field):
        optional = [("", None)] if type(None) in kinds else []
        return widgets.ComboBox(choices=[*optional, *((choice, choice) for choice in choices)])
    if field.annotation is bool:
        return widgets.CheckBox(text="")
    return widgets.FileEdit() if Path in kinds else widgets.LineEdit()


def _tip(field: FieldInfo) -> str:
    """Return the field's description, with the range of a number and the default."""
    words = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
    limits = [
        f"{word} {getattr(m, key):g}"
        for m in field.metadata
        for key, word in words.items()
        if hasattr(m, key)
    ]
    parts = [field.description, f"A number: {', '.join(limits)}." if limits else ""]
    if field.default is not None and not isinstance(field.default, bool):
        parts.append(f"Default: {field.default}.")
    return "\n".join(filter(None, parts))
