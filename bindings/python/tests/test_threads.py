import contextlib
import os
import signal
import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import zkch
from shared import DEAD, GONE, python, replicas


class Relay(socketserver.ThreadingTCPServer):
    """Forwards to the server in Python threads, so that nothing gets through without the GIL."""

    daemon_threads = True

    def __init__(self, address):
        super().__init__(("127.0.0.1", 0), None)
        server, _, chroot = address.partition("/")
        host, _, port = server.split(",")[0].rpartition(":")
        self.target = (host, int(port))
        self.address = f"127.0.0.1:{self.server_address[1]}/{chroot}"
        self.before_request = lambda data: None

    def finish_request(self, request, client_address):
        with socket.create_connection(self.target) as server:
            threading.Thread(target=self.pump, args=(server, request), daemon=True).start()
            self.pump(request, server, watched=True)

    def pump(self, source, sink, watched=False):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if watched:
                    self.before_request(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay(tree):
    with Relay(tree.address) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_every_call_that_waits_releases_the_gil(relay):
    with zkch.Client(relay.address) as client:
        assert client.children("/ch") == ("a", "b")
        assert client.read("/ch") == b""
        assert client.scan(details=["/ch/a"]).complete
        assert client.find_orphans().complete
        assert client.diagnose().complete
        journal = client.apply(client.plan("clean", GONE)).journal
        assert client.plan_undo(journal).actions
        assert client.undo(journal).done


def test_ctrl_c_stops_a_run_between_steps(relay, tmp_path):
    journal = tmp_path / "journal"

    def interrupt_at_the_first_write(_):
        if journal.exists():
            relay.before_request = lambda data: None
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # A shell leaves the signal ignored in a job that it starts in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with zkch.Client(relay.address) as client:
        plan = client.plan("clean", GONE)
        relay.before_request = interrupt_at_the_first_write
        with pytest.raises(KeyboardInterrupt) as caught:
            client.apply(plan, journal=journal)
        assert (caught.value.outcome.done, caught.value.outcome.journal) == (False, str(journal))
        assert str(journal) in caught.value.__notes__[0]
        assert set(DEAD) & set(replicas(client))
        assert client.resume(journal).done


def test_progress_timeout_and_a_callback_that_raises(client):
    seen = []
    client.scan(control=zkch.Control(timeout=3600, progress=lambda *step: seen.append(step)))
    assert {activity for activity, _ in seen} == {"scanning"}
    assert seen[-1][1] > seen[0][1]

    with pytest.raises(TimeoutError) as caught:
        client.scan(control=zkch.Control(timeout=0))
    assert type(caught.value) is zkch.DeadlineExceededError

    def fail(activity, nodes):
        seen.append("failed")
        raise KeyError(activity)

    with pytest.raises(KeyError, match="scanning") as caught:
        client.find_orphans(control=zkch.Control(progress=fail))
    assert caught.traceback[-1].name == "fail"
    assert seen.count("failed") == 1
    assert client.scan().complete


def test_close_lets_a_call_in_another_thread_finish_and_then_ends_the_session(tree):
    def threads():
        return set(os.listdir("/proc/self/task"))

    inside, closed = threading.Event(), threading.Event()

    def hold(*_):
        inside.set()
        closed.wait()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        before = threads()
        client = zkch.Client(tree.address)
        running = pool.submit(client.find_orphans, control=zkch.Control(progress=hold))
        inside.wait()
        client.close()
        closed.set()
        assert [finding.path for finding in running.result().findings] == DEAD
        # A joined thread may be listed a moment longer.
        while threads() - before:
            os.sched_yield()
    with pytest.raises(zkch.BadInputError, match="closed"):
        client.scan()


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(4) as pool:
        scans = list(pool.map(lambda _: client.scan().tables, range(16)))
    assert scans == [client.scan().tables] * 16


def test_the_interpreter_exits_while_a_daemon_thread_is_in_a_call(tree):
    script = """if True:
        import contextlib, sys, threading, zkch
        client, inside = zkch.Client(sys.argv[1]), threading.Event()
        def scan():
            with contextlib.suppress(zkch.CancelledError):
                while True:
                    client.scan(control=zkch.Control(progress=lambda *_: inside.set()))
        threading.Thread(target=scan, daemon=True).start()
        inside.wait()
    """
    run = python("-c", script, tree.address)
    assert (run.returncode, run.stderr) == (0, "")


def test_a_forked_child_is_told_and_leaves_the_session_alone(tree):
    script = """if True:
        import os, sys, zkch
        with zkch.Client(sys.argv[1]) as client:
            if os.fork() != 0:
                assert os.wait()[1] == 0
            try:
                print(len(client.scan().tables))
            except zkch.BadInputError as error:
                print(error)
    """
    run = python("-c", script, tree.address)
    assert run.stdout == "the client was opened before fork(); open another\n2\n"
    assert run.returncode == 0
