// The relationships that enter a page of nodes, a row a type. A missing weight is NaN, since collect drops nulls.
// Parameters: page (node ids), weight (a name or null). Columns: type, sources, targets, weights
MATCH (b) WHERE id(b) IN $page
MATCH (a)-[r:`<types>`]->(b)
RETURN type(r) AS type, collect(id(a)) AS sources, collect(id(b)) AS targets,
  collect(CASE WHEN $weight IS NOT NULL THEN coalesce(r[$weight], 0.0 / 0.0) END) AS weights
