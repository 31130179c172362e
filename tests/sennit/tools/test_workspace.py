import os
import tempfile

import pytest

from sennit import Agent, ToolError, tool
from sennit.agent.environment import RunEnvironment
from sennit.session import FileSessionManager
from sennit.testing import ScriptedModel
from sennit.testing import call as asks
from sennit.tools import editor, file_read, file_write, workspace_tools


@pytest.fixture(autouse=True)
def top(tmp_path, monkeypatch):
    top = tmp_path / "top"
    (top / "docs").mkdir(parents=True)
    (top / "docs/a.md").write_text("one\nTwo\nthree\n")
    (top / "b.pdf").write_bytes(b"%PDF-1.7\0")
    for path in (top / ".env", tmp_path / "outside.md"):
        path.write_text("private")
    links = {"out.md": "../outside.md", "up": "..", "env.md": ".env", "loop": "loop", "new": "../made"}
    for name, target in links.items():
        (top / name).symlink_to(target)
    os.mkfifo(top / "pipe")
    monkeypatch.chdir(top)
    monkeypatch.setenv("HOME", str(tmp_path))
    return top


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"path": "docs/a.md", "mode": "view"}, "Content of docs/a.md:\none\nTwo\nthree\n"),
        ({"path": "docs/a.md", "mode": "lines", "start_line": 1, "end_line": 2}, "Two\n"),
        ({"path": ".", "mode": "find"}, "b.pdf\ndocs/a.md"),
        ({"path": "*.md, b.pdf", "mode": "find"}, "docs/a.md\nb.pdf"),
        ({"path": "*", "mode": "find", "recursive": False}, "b.pdf"),
        ({"path": "*/*.md", "mode": "find"}, "docs/a.md"),
        (
            {"path": "docs", "mode": "search", "search_pattern": "tw", "context_lines": 0},
            "docs/a.md:2: Two\n",
        ),
        ({"path": "*.md", "mode": "search", "search_pattern": "private"}, "No line holds that text."),
        ({"path": "docs/a.md", "mode": "stats"}, '{"path": "docs/a.md", "size_bytes": 14, "line_count": 3}'),
    ],
)
def test_reading(call, arguments, expected):
    assert call(file_read, arguments) == ("success", expected)


def test_a_pdf_arrives_as_a_document(top):
    assert file_read(str(top / "b.pdf"), "document").content[1]["document"]["format"] == "pdf"


@pytest.mark.parametrize(
    "path",
    [
        *(
            "../outside.md",
            "~/outside.md",
            "out.md",
            "up/outside.md",
            "loop/../out.md",
            "no/../../outside.md",
        ),
        *("new", ".env", "env.md", ".git/hooks/x", "docs/../.env", "pipe", "a\0", "../*"),
    ],
)
def test_nothing_outside_or_hidden_is_read_or_written(top, path):
    for attempt in (lambda: file_read(path), lambda: file_write(path, "x"), lambda: editor("view", path)):
        with pytest.raises(ToolError) as refusal:
            attempt()
        assert str(top) not in str(refusal.value)
    assert sorted(os.listdir(top.parent)) == ["outside.md", "top"]
    assert (top / ".env").read_text() == (top.parent / "outside.md").read_text() == "private"


@pytest.mark.parametrize(
    ("used", "arguments", "expected"),
    [
        (file_read, {"mode": "time_machine"}, "not 'time_machine'"),
        (file_read, {"mode": "view", "start_line": 1}, "view does not take start_line"),
        (file_read, {"mode": "search"}, "search needs search_pattern"),
        (file_read, {"top": "/"}, "top: unknown name"),
        (editor, {"command": "undo_edit"}, "not 'undo_edit'"),
        (editor, {"command": "find_line", "search_text": "a", "fuzzy": True}, "fuzzy: unknown name"),
        (editor, {"command": "str_replace", "old_str": "", "new_str": "x"}, "old_str is not in"),
        (editor, {"command": "insert", "insert_line": 4, "new_str": "x"}, "from 0 to 3"),
    ],
)
def test_what_is_left_out_is_refused_by_name(call, used, arguments, expected):
    status, text = call(used, {"path": "docs/a.md", **arguments})
    assert status == "error"
    assert expected in text


def test_edits_keep_line_endings_and_the_mode(top):
    editor("create", "x/run.sh", file_text="a\r\nb\r\na")
    (top / "x/run.sh").chmod(0o700)
    assert "2 occurrences" in editor("str_replace", "x/run.sh", old_str="a", new_str="c")
    editor("insert", "x/run.sh", insert_line=3, new_str="d\ne")
    editor("insert", "x/run.sh", insert_line="b", new_str="f")
    assert (top / "x/run.sh").read_bytes() == b"c\r\nb\r\nf\r\nc\r\nd\r\ne\r\n"
    assert (top / "x/run.sh").stat().st_mode & 0o777 == 0o700
    assert editor("view", "x/run.sh", view_range=(6, -1)) == "6\te\r\n"
    assert editor("find_line", "x/run.sh", search_text="f") == "3\tf\r\n"


def test_another_folder_can_be_chosen(call):
    assert call(workspace_tools("docs")[0], {"path": ".", "mode": "find"}) == ("success", "a.md")


def served(replies, tools=(file_read, file_write), session=None, prompt="Go.", **of_the_run):
    """One leg of a served run. Returns its result, and the last tool result's text."""
    model = ScriptedModel(replies)
    with RunEnvironment(conversations={}, **of_the_run).active():
        result = Agent(model=model, tools=tools, session_manager=session, callback_handler=None)(prompt)
    return result, model.requests[-1].messages[-1]["content"][0]["toolResult"]["content"][-1]["text"]


def test_a_served_runs_files_outlast_a_pause_and_not_the_run(top, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    @tool(context=True)
    def confirm(tool_context):
        return tool_context.interrupt("sure")

    def leg(*replies, **options):
        session = FileSessionManager("s", storage_dir=tmp_path / "sessions")
        outcome = served(replies, [file_read, file_write, confirm], session, **options)
        assert not list(tmp_path.glob("sennit-run-*"))
        return outcome

    paused, _ = leg(asks("file_write", path="n/a.txt", content="mine"), asks("confirm"))
    answer = [{"interruptResponse": {"interruptId": paused.interrupts[0].id, "response": "yes"}}]
    look = (asks("file_read", path="."), "Done.")
    assert leg(*look, prompt=answer)[1] == "Content of n/a.txt:\nmine"
    assert leg(*look)[1] == served(look)[1] == "No file matches '.'."
    assert not (top / "n").exists()


def test_a_served_run_has_a_quota_and_no_shared_folder():
    write = [asks("file_write", path="a", content="x" * 1_000_001), "Done."]
    assert "at most 200 files, of 1,000,000 bytes" in served(write)[1]
    assert "All callers would share" in served(write, workspace_tools("docs"))[1]
