// The relationships that leave a page of nodes, a row a type. A missing weight is NaN, since collect drops nulls.
// Parameters: page (node ids). Columns: type, sources, targets, weights
MATCH (a) WHERE id(a) IN $page
MATCH (a)-[r:`<types>`]->(b)
RETURN type(r) AS type, collect(id(a)) AS sources, collect(id(b)) AS targets,
  collect(coalesce(r.`<weight>`, 0.0 / 0.0)) AS weights
