import pytest

from labapp.core import files


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    files.write_whole(path := tmp_path / "a.txt", "old")
    with pytest.raises(ZeroDivisionError), files.drafted(path) as draft:
        draft.write_text(str(1 / draft.write_text("")))
    assert ([file.name for file in tmp_path.iterdir()], path.read_text()) == (["a.txt"], "old")


def test_a_rename_waits_for_a_reader(tmp_path, monkeypatch):
    replace, refusals = files.Path.replace, [PermissionError(), PermissionError()]

    def held(old, new):
        if refusals:
            raise refusals.pop()
        return replace(old, new)

    monkeypatch.setattr(files.Path, "replace", held)
    files.write_whole(tmp_path / "a.txt", "new")
    assert (tmp_path / "a.txt").read_text() == "new"
