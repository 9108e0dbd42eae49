from napari.utils.notifications import notification_manager

from napari_particlesize.core import notices


def test_a_notice_is_shown_in_the_window(user):
    notices.post("Networks run on the CPU.")
    assert notification_manager.records[-1].message == "Networks run on the CPU."
