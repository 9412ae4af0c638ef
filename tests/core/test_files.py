import os

import pytest

from garbf import InputError
from garbf.files import holding, replacing


def test_a_file_is_replaced_through_its_link_and_stays_private(tmp_path):
    (file := tmp_path / "file").touch(0o600)
    (link := tmp_path / "link").symlink_to(file)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (file.read_text(), file.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_failure_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    (file := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(file) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (file.read_text(), list(tmp_path.iterdir())) == ("old", [file])


def test_an_error_names_the_file_and_not_its_draft(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent/file"), replacing(tmp_path / "absent" / "file"):
        pass


def test_a_folder_has_one_holder_at_a_time(tmp_path):
    refusal = pytest.raises(InputError, match=f"process {os.getpid()} .*: wait")
    with holding(tmp_path, "wait"), refusal, holding(tmp_path, "wait"):
        pass
    with holding(tmp_path, "wait"):
        pass
