"""The docks' state that needs neither Qt nor napari."""
