// Up to $limit nodes, of any label or none, that bear one of our stamps other than those in $spare.
// Parameters: pattern (of a run's id), spare, after (a node id), limit. Columns: ids
MATCH (n)
WITH n, n.`<run>` AS run
WHERE run IS NOT NULL AND NOT run IN $spare AND id(n) > $after AND run =~ $pattern
WITH id(n) AS id ORDER BY id LIMIT $limit
RETURN collect(id) AS ids
