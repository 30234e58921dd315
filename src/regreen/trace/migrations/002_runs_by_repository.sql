-- The service asks for one repository's recent runs at every webhook and every job.
CREATE INDEX IF NOT EXISTS runs_by_repository ON runs (repository, started)
