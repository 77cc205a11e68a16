// Forgets a target that has no runs left, unless a new run has taken its lock.
// Parameters: name
MATCH (t:KithTarget {name: $name})
SET t.turn = t.turn + 1
WITH t WHERE t.holder IS NULL AND NOT EXISTS { MATCH (:KithRun {target: $name}) }
DETACH DELETE t
