-- What the history filters and searches by, and the time that a run spent waiting for a person.
ALTER TABLE runs ADD branch TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD tests TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD waited DOUBLE PRECISION NOT NULL DEFAULT 0
