// Checks and extends the lock. The SET comes first, so that no one can take it before this transaction ends;
// a caller that is not the holder must roll back.
// Parameters: name, seconds. Columns: holder
MATCH (t:KithTarget {name: $name})
SET t.expires = datetime.realtime() + duration({seconds: $seconds})
RETURN t.holder AS holder
