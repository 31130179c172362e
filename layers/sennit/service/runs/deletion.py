"""Deleting a session with all that belongs to it. If it is cut short, the same request finishes it."""

from concurrent.futures import ThreadPoolExecutor

from sennit.service.layout import EVENT_PREFIX
from sennit.service.problems import Problem, not_found
from sennit.service.store.deployment import deployment
from sennit.service.store.records import Session, run_key
from sennit.service.store.transaction import Change, until_committed
from sennit.session.table import Item


def delete_session(caller: str, session_id: str) -> None:
    def close() -> Session:
        session = Session.read(caller, session_id)
        if not session.version:
            raise not_found("session")
        if session.runs and not session.interrupted:
            raise Problem(
                409, f"Run {session.runs[0]} is still going. Cancel it first.", run_id=session.runs[0]
            )
        change = Change(session)
        change.set_session(deleting=1)
        change.commit()
        return session

    pk = until_committed(close).pk
    table = deployment().table

    def delete_run(pointer: Item) -> None:
        run_pk = run_key(pointer["run"])[0]
        table.delete((run_pk, item["sk"]) for item in table.query(run_pk, ProjectionExpression="sk"))
        table.delete([(pk, pointer["sk"])])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(delete_run, table.query(pk, "run#", "run$")))
    table.delete(
        (pk, item["sk"]) for item in table.query(pk, ProjectionExpression="sk") if item["sk"] != "head"
    )
    deployment().bodies(pk).delete_all()
    deployment().bodies(pk, EVENT_PREFIX).delete_all()
    table.delete([(pk, "head")])
