// Adds a run that never held the lock. It takes the lock's present turn, so that it is listed after the runs so far.
// Parameters: id, properties
MATCH (t:KithTarget {name: $properties.target})
CREATE (r:KithRun {id: $id})
SET r += $properties, r.turn = t.turn
