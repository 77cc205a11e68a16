// The keys of a page of nodes.
// Names: label. Parameters: page (node ids), key.
// Columns: nodes, each [element id, key].
MATCH (n) WHERE id(n) IN $page
WITH n WHERE n:`<label>`
RETURN collect([elementId(n), n[$key]]) AS nodes
