import pandas as pd


def test_two_tables_are_compared(user, tmp_path):
    compare = user.show("Compare")
    for name, sizes in {"a.csv": range(10, 40), "b.csv": range(20, 50)}.items():
        pd.DataFrame({"Diameter (nm)": sizes}).to_csv(tmp_path / name, index=False)
        compare.add(tmp_path / name)
    user.press("Compare")
    user.settle()
    assert [cell[:4] for cell in compare.table.shown.filter(like="Mean").iloc[:, 0]] == ["24.5", "34.5"]
