"""The result folder, which the docks' Save and the command line write alike."""

from napari_particlesize.workflow.folder.defaults import folder_recipe, results_for
from napari_particlesize.workflow.folder.entries import (
    RECIPE,
    Entry,
    image_folder,
    is_result_folder,
    read_entries,
    read_samples,
    saved_recipe,
)
from napari_particlesize.workflow.folder.images import placed, save_image
from napari_particlesize.workflow.folder.review import ReviewItem, review_order
from napari_particlesize.workflow.folder.summary import Written, write_summary

__all__ = [
    "RECIPE",
    "Entry",
    "ReviewItem",
    "Written",
    "folder_recipe",
    "image_folder",
    "is_result_folder",
    "placed",
    "read_entries",
    "read_samples",
    "results_for",
    "review_order",
    "save_image",
    "saved_recipe",
    "write_summary",
]
