// For each of a page of people, the names of the nodes that they are tied to by one type.
// Parameters: page (node ids), directions (true for outgoing), unless (labels). Columns: ids, names
MATCH (p) WHERE id(p) IN $page
MATCH (p)-[r:`<type>`]-(c)
WITH p, r, c
WHERE c:`<labels>` AND c.`<naming>` IS NOT NULL AND (startNode(r) = p) IN $directions
  AND none(label IN $unless WHERE label IN labels(c))
WITH p, collect(DISTINCT c.`<naming>`) AS names
RETURN collect(id(p)) AS ids, collect(names) AS names
