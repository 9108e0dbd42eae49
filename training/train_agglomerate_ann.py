"""Train the networks of the `agglomerate-ann` method, on synthetic images alone.

    python training/train_agglomerate_ann.py

Writes models/weights/agglomerate_ann.safetensors.
"""

from napari_particlesize.methods.agglomerates.ann import SHIPPED
from napari_particlesize.methods.agglomerates.ann_training import (
    any_conditions,
    synthesise_examples,
    train_networks,
)
from napari_particlesize.methods.agglomerates.perceptrons import write_networks

if __name__ == "__main__":
    training = train_networks(synthesise_examples(any_conditions))
    write_networks(training.networks, SHIPPED)
    print(training, training.confusion, sep="\n")
