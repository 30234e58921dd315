"""Notes about a repository that outlive a run. They belong to one tenant, never to all."""

import hashlib
import json
import time

from regreen.frozen import frozen
from regreen.trace.database import Database


@frozen
class Memory:
    id: str
    text: str
    kind: str
    source: str  # who or what said so
    invalidated_by: dict[str, str]  # named versions; it holds while each keeps this value
    created: float
    run: str | None  # the run that it was learnt from, and is deleted with


class Memories:
    def __init__(self, database: Database, tenant: str) -> None:
        self._database = database
        self._tenant = tenant

    def add(
        self,
        repository: str,
        text: str,
        *,
        kind: str = "note",
        source: str = "user",
        invalidated_by: dict[str, str] | None = None,
        run: str | None = None,
    ) -> Memory:
        """The same text added again renews the memory."""
        memory_id = hashlib.sha256(json.dumps(text).encode()).hexdigest()[:10]
        memory = Memory(memory_id, text, kind, source, invalidated_by or {}, time.time(), run)
        body = json.dumps([text, kind, source, memory.invalidated_by])
        self._database.run(
            "write",
            lambda tx: tx.change(
                "INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (tenant, repository, id) DO UPDATE"
                " SET run = excluded.run, created = excluded.created, body = excluded.body",
                *(self._tenant, repository, memory_id, run, memory.created, body),
            ),
        )
        return memory

    def list(self, repository: str) -> tuple[Memory, ...]:
        """Oldest first."""
        rows = self._database.run(
            "read",
            lambda tx: tx.rows(
                "SELECT id, body, created, run FROM memories"
                " WHERE tenant = ? AND repository = ? ORDER BY created",
                *(self._tenant, repository),
            ),
        )
        return tuple(_memory(*row) for row in rows)

    def forget(self, repository: str, memory_id: str) -> bool:
        """False if there was no such memory."""
        with self._database.transaction("write") as tx:
            sql = "DELETE FROM memories WHERE tenant = ? AND repository = ? AND id = ?"
            found = tx.change(sql, self._tenant, repository, memory_id)
        self._database.scrub()
        return bool(found)


def _memory(memory_id: str, body: str, created: float, run: str | None) -> Memory:
    text, kind, source, invalidated_by = json.loads(body)
    return Memory(memory_id, text, kind, source, invalidated_by, created, run)
