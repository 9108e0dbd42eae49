import pandas as pd

from napari_particlesize.core.calibration import Calibration
from napari_particlesize.io.tiff_out import write_tiff


def test_paging_through_a_batch_keeps_corrections_and_the_pooled_numbers_follow(user, discs, tmp_path):
    for seed in range(3):
        pixels = discs([(60, 60, 20), (180, 70, 14)], seed=seed)
        write_tiff(tmp_path / f"in/{seed}.tif", pixels, Calibration(1, 1, "metadata"), labels=False)
    batch = user.docks["Batch"]
    batch.inputs.setText(str(tmp_path / "in"))
    batch.out.setText(str(tmp_path / "out"))
    user.workspace.settings.update(method="threshold")
    user.press("Analyse the folder")
    user.settle()
    assert batch.status.label.text() == "3 analysed, 0 kept, 0 failed."

    user.press("Next")
    user.settle()
    corrected = user.session.result.name
    user.workspace.measuring.set_scope(whole_sample=True)
    user.press("Delete")
    user.click((60, 60))
    user.settle()
    assert user.workspace.measuring.summary.headline == "5 measured, 1 excluded"
    user.press("Next")
    user.settle()
    assert user.session.result.name != corrected
    assert len(user.workspace.sessions) == 1
    assert user.workspace.measuring.summary.headline == "5 measured, 1 excluded"
    table = pd.read_csv(tmp_path / "out/particles.csv")
    assert list(table.loc[table["status"] == "rejected", "image"]) == [corrected]
    for _ in range(2):
        user.press("Next")
        user.settle()
    assert user.session.result.name == corrected
    assert sorted(user.table["status"]) == ["ok", "rejected"]


def test_two_tables_are_compared(user, tmp_path):
    compare = user.show("Compare")
    for name, sizes in {"a.csv": range(10, 40), "b.csv": range(20, 50)}.items():
        pd.DataFrame({"Diameter (nm)": sizes}).to_csv(tmp_path / name, index=False)
        compare.add(tmp_path / name)
    user.press("Compare")
    user.settle()
    assert [cell[:4] for cell in compare.table.shown.filter(like="Mean").iloc[:, 0]] == ["24.5", "34.5"]
