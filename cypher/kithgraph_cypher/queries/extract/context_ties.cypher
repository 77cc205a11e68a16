// The relationships of one type and direction between a page of people and context nodes.
// Parameters: page (node ids), outgoing, unless (labels), weight (a name or null). Columns: people, context, weights
MATCH (p) WHERE id(p) IN $page
MATCH (p)-[r:`<type>`]-(c)
WITH p, r, c
WHERE c:`<context>` AND (startNode(r) = p) = $outgoing AND none(label IN $unless WHERE label IN labels(c))
RETURN collect(id(p)) AS people, collect(id(c)) AS context,
  collect(CASE WHEN $weight IS NOT NULL THEN coalesce(r[$weight], 0.0 / 0.0) END) AS weights
