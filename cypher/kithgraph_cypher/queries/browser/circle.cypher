// One person and everyone they are tied to, as a graph. With no key given, it is the first whose gap was filled.
// Parameters: none. Columns: circle_of, p, tie, other, in_all
WITH null AS chosen // Put a key here, such as 17 or 'a17'.
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL AND (chosen IS NULL OR p.`<key>` = chosen)
WITH p ORDER BY p.`<target>` IS NOT NULL, p.`<key>` LIMIT 1
OPTIONAL MATCH (p)-[tie]-(other) WHERE type(tie) <> 'HAD_STATE' AND NOT type(tie) STARTS WITH 'FORMERLY_'
WITH p, collect([tie, other]) AS found
UNWIND found AS row
RETURN coalesce(p.name, p.`<key>`) AS circle_of, p, row[0] AS tie, row[1] AS other, size(found) AS in_all LIMIT 100
