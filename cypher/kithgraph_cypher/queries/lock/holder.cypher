// Who holds a target's lock.
// Parameters: name. Columns: holder, and no row if it is free
MATCH (t:KithTarget {name: $name})
WHERE t.holder IS NOT NULL AND t.expires >= datetime.realtime()
RETURN t.holder AS holder
