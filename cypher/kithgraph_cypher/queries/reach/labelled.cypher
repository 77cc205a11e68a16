// Those of a page of nodes that have one label and none of some others.
// Parameters: page (node ids), unless (labels). Columns: ids
MATCH (n) WHERE id(n) IN $page
WITH n WHERE n:`<label>` AND none(label IN $unless WHERE label IN labels(n))
RETURN collect(id(n)) AS ids
