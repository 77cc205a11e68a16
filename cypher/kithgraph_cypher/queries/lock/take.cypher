// Takes a target's lock if it is free, or has expired by the server's clock. The first SET makes rivals queue.
// Parameters: name, holder, seconds. Columns: turn, and no row if the lock is held
MERGE (t:KithTarget {name: $name})
SET t.turn = coalesce(t.turn, 0) + 1
WITH t WHERE t.holder IS NULL OR t.holder = $holder OR t.expires < datetime.realtime()
SET t.holder = $holder, t.expires = datetime.realtime() + duration({seconds: $seconds})
RETURN t.turn AS turn
