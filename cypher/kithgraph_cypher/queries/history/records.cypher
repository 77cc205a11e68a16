// The user's own dated records of a page of people, with a list for each of some properties, as in extract/people.
// Parameters: page (node ids), names, on_nodes (those of the names that lie on the node, and not on the tie).
// Columns: people, nodes, columns
MATCH (p) WHERE id(p) IN $page
MATCH (p)-[r:`<type>`]-(c:`<context>`)
WITH collect(id(p)) AS people, collect([r, c]) AS records
RETURN people, [each IN records | id(each[1])] AS nodes,
  [column IN [name IN $names | [each IN records | each[CASE WHEN name IN $on_nodes THEN 1 ELSE 0 END][name]]] |
    CASE WHEN all(value IN column WHERE value IS :: DATE)
      THEN {dates: [value IN column | toString(value)]}
      ELSE column
    END
  ] AS columns
