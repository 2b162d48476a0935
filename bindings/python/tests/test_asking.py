import socket

import pytest

import zkch
from shared import capture

TREE = capture("ch18-dead-host")


def test_a_server_that_does_not_answer_is_a_gap():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with zkch.Client(capture=TREE, clickhouse=[url], clickhouse_password="s3cret") as client:
            with pytest.raises(zkch.UnavailableError, match="no answers"):
                client.lifecycle()
            plan = client.plan("clean")
    assert [gap.path for gap in plan.gaps] == [url]
    assert "s3cret" not in repr(plan)


def test_a_url_with_a_password_is_refused_and_not_repeated():
    with pytest.raises(zkch.BadInputError, match="takes no user") as raised:
        zkch.Client(capture=TREE, clickhouse=["http://u:s3cret@127.0.0.1:8123"])
    assert "s3cret" not in str(raised.value)


def test_saving_answers_names_the_server_that_gave_none(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        saved = zkch.view("inventory", capture=TREE, clickhouse=[url], output=tmp_path / "answers")
    assert not saved.complete
    assert (saved.json()["files"], saved.json()["gaps"][0]["path"]) == ([], url)
