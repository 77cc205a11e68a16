// One person and everyone they are tied to, as a graph. With no key given, it is the first whose gap was filled.
// Parameters: none. Columns: p, tie, other
WITH null AS chosen // Put a key here, such as 17 or 'a17'.
MATCH (p:`<labels>`)
WHERE p.`<value>` IS NOT NULL AND (chosen IS NULL OR p.`<key>` = chosen)
WITH p ORDER BY p.`<target>` IS NOT NULL, p.`<key>` LIMIT 1
OPTIONAL MATCH (p)-[tie]-(other)
RETURN p, tie, other LIMIT 100
