import dataclasses
import pickle
import threading

import pytest

import zkch
from shared import DEAD, GONE, ORDERS, ROOT, capture, python, replicas


def test_applies_a_plan_and_undoes_it(client, tmp_path):
    before = replicas(client)
    host = client.read(f"{DEAD[0]}/host")
    client.plan("clean", GONE).save(tmp_path / "plan")
    plan = zkch.Plan.load(tmp_path / "plan")
    plan.check()
    assert [(a.type, a.path) for a in plan.actions] == [("drop-replica", path) for path in DEAD]
    assert replicas(client) == before

    told = []
    outcome = client.apply(plan, control=zkch.Control(on_journal=told.append))
    assert (outcome.done, outcome.actions_done, [outcome.journal]) == (True, 2, told)
    assert outcome.journal.startswith(str(tmp_path))
    assert set(before) - set(replicas(client)) == set(DEAD)

    assert {action.type for action in client.plan_undo(outcome.journal).actions} == {"restore"}
    assert client.undo(outcome.journal).done
    assert replicas(client) == before
    assert client.read(f"{DEAD[0]}/host") == host


def test_restores_a_table_from_a_dump(empty):
    source = capture("ch18-healthy")
    with zkch.Client(empty.address) as client:
        refused = client.plan_restore(source, targets=[ORDERS])
        assert [refusal.code for refusal in refused.refusals] == ["stale-dump"]
        outcome = client.apply(client.plan_restore(source, targets=[ORDERS], accept=["stale-dump"]))
        assert [table.path for table in client.scan().tables] == [ORDERS]
        assert client.undo(outcome.journal).done
        assert not client.children("/")


def test_a_refused_run_carries_its_outcome(tree, client):
    plan = client.plan("clean", GONE)
    tree.do("activate", DEAD[1], "ch-2")
    with pytest.raises(zkch.RefusedError) as caught:
        client.apply(plan)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.outcome.done, error.outcome.journal) == (False, None)
    assert error.refusals == error.outcome.refusals != ()
    assert set(DEAD) < set(replicas(client))


def test_a_waiver_lifts_its_refusal(tree, client):
    tree.do("put", f"{DEAD[0]}/parts/all_0_0_0", "")
    with pytest.raises(zkch.RefusedError) as caught:
        client.plan("drop-replica", targets=DEAD[:1]).check()
    (refusal,) = caught.value.refusals
    assert refusal.code == "data-loss"
    plan = client.plan("drop-replica", targets=DEAD[:1], accept=[refusal.accept])
    assert plan.actions[0].lost_parts == ("all_0_0_0",)
    assert client.apply(plan).done


def test_a_cancelled_run_is_resumed(client, tmp_path):
    cancel = threading.Event()
    control = zkch.Control(cancel=cancel, on_journal=lambda _: cancel.set())
    journal = tmp_path / "journal"
    with pytest.raises(zkch.CancelledError) as caught:
        client.apply(client.plan("clean", GONE), journal=journal, control=control)
    assert caught.value.outcome.journal == str(journal)
    assert client.plan_resume(journal).actions
    assert client.resume(journal).done
    assert not set(DEAD) & set(replicas(client))


def test_an_empty_list_is_not_taken_for_no_options():
    with (
        zkch.Client(capture=capture("ch18-dead-host")) as client,
        pytest.raises(TypeError, match="not list"),
    ):
        client.plan("clean", [])


def test_every_command_takes_its_arguments():
    with zkch.Client(capture=capture("ch18-dead-host")) as client:

        def planned(command, **arguments):
            plan = client.plan(command, zkch.Options(min_age=0), **arguments)
            assert plan.command == command
            return [entry.path for entry in plan.actions + plan.skipped + plan.refusals]

        queue = "/clickhouse/task_queue/ddl"
        staging = "/clickhouse/tables/01-01/shop_staging"
        assert f"{ORDERS}/replicas/r3" in planned("drop-host", hosts=["ch-3.lan"])
        assert staging in planned("drop-table", targets=[staging])
        assert f"{queue}/query-0000000000" in planned("remove-tasks", finished=True, queue=queue)
        assert planned("remove-tasks", finished=True, older_than="7d") == []
        assert f"{queue}/query-0000000003" in planned("mark-finished", hosts=["ch-3.lan"])
        replica = f"{ORDERS}/replicas/r1"
        assert planned("remove-queue-entries", queue=replica, types=[zkch.LogEntryType.GET])
        with pytest.raises(zkch.BadInputError, match="dump"):
            client.apply(client.plan("clean"))


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"paths": []}, {}, "paths"),
        ({"paths": "/ch/a"}, {}, "paths"),
        ({"gone_hosts": "ch-2"}, {}, "gone_hosts"),
        ({"min_age": -1}, {}, "duration"),
        ({"min_age": "5"}, {}, "min_age"),
        ({}, {"targets": DEAD[:1]}, "targets"),
        ({}, {"older_than": 60}, "older_than"),
    ],
)
def test_a_mistake_never_widens_a_plan(client, options, arguments, message):
    with pytest.raises(zkch.BadInputError, match=message):
        client.plan("clean", zkch.Options(**options), **arguments)


def test_a_plan_cannot_be_edited(client):
    plan = client.plan("clean", GONE)
    with pytest.raises(dataclasses.FrozenInstanceError):
        plan.actions = plan.actions[:1]
    with pytest.raises((TypeError, ValueError), match="init=False"):
        dataclasses.replace(plan, actions=plan.actions[:1])
    with pytest.raises(zkch.BadInputError, match="edited"):
        zkch.Plan.from_json(plan.to_json().replace("/ch/a", "/ch/c"))


def test_the_example_job_removes_only_when_told(tree, client):
    def job(*arguments):
        return python(ROOT / "examples/cleanup_job.py", *arguments)

    assert f"{ORDERS}/replicas/r9" in job(capture("debris")).stdout
    dry = job(tree.address, "--gone-host", "ch-2")
    assert (dry.returncode, dry.stderr) == (0, "")
    assert DEAD[0] in dry.stdout
    assert job(tree.address, "--gone-host", "ch-1", "--apply").returncode == 3
    assert set(DEAD) < set(replicas(client))
    assert "Journal: " in job(tree.address, "--gone-host", "ch-2", "--apply").stdout
    assert not set(DEAD) & set(replicas(client))


def test_fix_lists_the_sql_that_must_follow():
    tree = ROOT / "tests/data/incidents/versions_all_zero.jsonl.gz"
    with zkch.Client(capture=tree) as client:
        plan = client.plan("fix", zkch.Options(paths=[f"{ORDERS}/replicas/r2"]), stuck_after=0)
    assert [action.type for action in plan.actions] == ["set-schema-version"]
    assert plan.sql == (zkch.FollowUp("ch-2:9000", "SYSTEM RESTART REPLICA shop.orders"),)
    assert zkch.Plan.from_json(plan.to_json()).sql == plan.sql
