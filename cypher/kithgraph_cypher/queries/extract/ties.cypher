// The relationships that leave a page of nodes, a row a type.
// Parameters: page (node ids). Columns: type, sources, targets
MATCH (a) WHERE id(a) IN $page
MATCH (a)-[r:`<types>`]->(b)
RETURN type(r) AS type, collect(id(a)) AS sources, collect(id(b)) AS targets
