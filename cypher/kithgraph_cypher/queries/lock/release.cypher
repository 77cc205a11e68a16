// Frees the lock, if it is still this holder's.
// Parameters: name, holder
MATCH (t:KithTarget {name: $name})
SET t.turn = t.turn + 1
WITH t WHERE t.holder = $holder
REMOVE t.holder, t.expires
