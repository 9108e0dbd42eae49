from hypothesis import given
from hypothesis import strategies as st

from napari_particlesize.methods.fibers.labels import Labels


def in_force(labels):
    return {key: name for key, name in labels.given.items() if name}


@given(st.lists(st.tuples(st.sets(st.sampled_from("abcd")), st.text(max_size=3)), max_size=4))
def test_every_state_reopens_and_is_revisited_by_undo(tmp_path_factory, steps):
    labels, states = Labels(tmp_path_factory.mktemp("labels") / "labels.json"), []
    for keys, name in steps:
        states.append(in_force(labels))
        labels.give(keys, name)
        assert in_force(Labels(labels.path)) == in_force(labels)
    for state in reversed(states):
        labels.undo()
        assert in_force(Labels(labels.path)) == state
