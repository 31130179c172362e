import os
import re

import pytest

from sennit import ToolError
from sennit.tools import file_tools


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "root"
    (root / "notes").mkdir(parents=True)
    (root / "notes" / "a.txt").write_text("inside")
    (root / ".env").write_text("private")
    (tmp_path / "root-two").write_text("private")
    for name, target in {"out": "../root-two", "up": "..", "loop": "loop", "in": "notes/a.txt"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    return root


def test_a_model_reads_and_lists(root, call):
    read_file, list_files = file_tools(root)
    assert call(read_file, {"path": "in"}) == ("success", "inside")
    assert call(list_files, {}) == ("success", "in\nloop\nnotes/\nout\npipe\nup/")


@pytest.mark.parametrize(
    "path",
    ["../root-two", "out", "up", "up/root-two", "loop/../out", "{}/root-two", ".env", "pipe", "a\0", "no"],
)
def test_nothing_else_can_be_reached(root, path):
    for tool in file_tools(root):
        with pytest.raises(ToolError) as raised:
            tool(path.format(root.parent))
        assert f"{root}/" not in str(raised.value)


def test_hidden_files_are_an_option(root):
    assert file_tools(root, hidden=True)[0](".env") == "private"


def test_a_long_file_comes_in_parts_that_split_no_character(root):
    (root / "long").write_text("€" * 20_000, encoding="utf-8")
    read_file, _ = file_tools(root)
    first, offset = re.fullmatch(r"(€+)\n.*offset=(\d+)\.]", read_file("long")).groups()
    assert first + read_file("long", int(offset)) == "€" * 20_000


def test_a_huge_folder_is_cut(tmp_path):
    for number in range(1001):
        (tmp_path / str(number)).touch()
    *names, note = file_tools(tmp_path)[1]().splitlines()
    assert len(names) == 1000
    assert note.startswith("[Cut")
    assert "offset=1000" in note
    assert {*names, file_tools(tmp_path)[1](offset=1000)} == set(os.listdir(tmp_path))


@pytest.mark.parametrize("name", ["caf\udce9", "9.41\u202fAM", "it's\n", r"'\x41'", "a\\b", "'quoted'"])
def test_every_listed_name_can_be_read(tmp_path, call, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / name).write_bytes(b"caf\xe9")
    (tmp_path / "~other").touch()
    read_file, list_files = file_tools(tmp_path)
    folder, other = call(list_files, {})[1].splitlines()
    assert other == "~other"
    assert call(read_file, {"path": folder + list_files(folder)}) == ("success", r"caf\xe9")


@pytest.mark.parametrize("path", [r"'\x2e\x2e'/root-two", r"'..\x2froot-two'", r"'\x2eenv'", r"'\xZZ'"])
def test_an_escape_in_a_name_reaches_nothing_more(root, path):
    with pytest.raises(ToolError):
        file_tools(root)[0](path)
