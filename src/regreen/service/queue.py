"""The queue is DBOS's, in the same database as the traces."""

from dataclasses import asdict

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from regreen.service.config import Config
from regreen.service.job import QueuedJob

APPLICATION, QUEUE, WORKFLOW = "regreen", "jobs", "job"
VERSION = "1"  # of the workflow's steps: workers of one version take over each other's jobs
JSON = DBOSPortableJSONSerializer()  # the default is pickle


class Queue:
    def __init__(self, config: Config) -> None:
        DBOS.migrate(config.queue_url)
        self._client = DBOSClient(
            system_database_url=config.queue_url,
            application_name=APPLICATION,
            serializer=JSON,
            retry_connection_errors=False,  # a forge waits ten seconds for its answer
        )

    def add(self, job: QueuedJob, delay: float = 0) -> None:
        """Stored on return. A job whose id was added before is not added again."""
        # An approval does not wait behind its repository's repairs.
        lane = job.id if job.action == "approve" else job.repository or f"logs of {job.tenant}"
        self._client.enqueue(
            {
                "queue_name": QUEUE,
                "workflow_name": WORKFLOW,
                "workflow_id": job.id,
                "app_version": VERSION,
                "queue_partition_key": lane,
                **({"delay_seconds": delay} if delay else {}),  # type: ignore[typeddict-item]
            },
            asdict(job),
        )

    def count(self, *states: str, run: str | None = None) -> int:
        found = self._client.list_workflows(
            status=list(states),
            queue_name=QUEUE,
            workflow_id_prefix=run,
            load_input=False,
            load_output=False,
        )
        return len(found)
